"""What the capabilities' own views need worked out. `templates/views/KEY.html` draws one; any other gets tables."""

from collections import Counter
from datetime import date, timedelta
from typing import Any

from melmastoon_core.json_values import JsonObject

_IMAGES = ("image/jpeg", "image/png", "image/webp", "image/gif", "image/bmp")


def minutes(time: str | float) -> float:
    if isinstance(time, str):
        hours, _, rest = time.partition(":")
        return int(hours) * 60 + float(rest.partition(":")[0])
    return time


def clock(at: float) -> str:
    return f"{int(at) // 60 % 24:02}:{int(at) % 60:02}"


def roster(inputs: JsonObject, output: JsonObject) -> JsonObject:
    first = date.fromisoformat(inputs["startDate"])
    short: Counter[str] = Counter()
    for each in output["unmetCover"]:
        short[each["date"]] += each["missing"]
    return {
        "days": [first + timedelta(days=n) for n in range(inputs["days"])],
        "cells": {(each["staffId"], each["date"]): each["shiftId"] for each in output["assignments"]},
        "tones": {shift["id"]: index % 4 for index, shift in enumerate(inputs["shifts"])},
        "short": short,
    }


def image_url(media: Any) -> str | None:
    """None once the photo is erased, and for a type that a browser would not show as a plain picture."""
    if isinstance(media, dict) and media.get("data") and media.get("mimeType") in _IMAGES:
        return f"data:{media['mimeType']};base64,{media['data']}"
    return None
