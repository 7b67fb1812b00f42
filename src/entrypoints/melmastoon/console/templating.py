"""The templates, and the filters that they format values with. Everything is escaped."""

import functools
import re
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from melmastoon_adapters.codec import to_wire

if TYPE_CHECKING:
    import jinja2


@functools.cache
def templates() -> "jinja2.Environment":
    import jinja2

    from melmastoon.console import charts, views

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        count="{:,}".format, usd=usd, duration=duration, share=share, json=as_json, relative=relative, label=label
    )
    environment.filters.update(minutes=views.minutes)
    environment.globals.update(charts=charts, views=views)
    return environment


def usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount == 0 or amount >= 1 else f"${amount:.{4 if amount >= 0.001 else 6}f}"


def duration(millis: float) -> str:
    for unit, size in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if millis >= size:
            return f"{round(millis / size, 1):g} {unit}"
    return f"{round(millis, 1 if millis < 10 else 0):g} ms"


def share(part: float, whole: float = 1) -> str:
    return f"{round(100 * part / whole, 1):g}%" if whole else "–"


def as_json(value: Any) -> str:
    return orjson.dumps(to_wire(value), option=orjson.OPT_INDENT_2).decode()


def relative(when: datetime, now: datetime) -> str:
    seconds = (when - now).total_seconds()
    for unit, size, least in (("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if abs(seconds) >= size * least:
            amount = f"{round(abs(seconds) / size)} {unit}"
            return f"in {amount}" if seconds > 0 else f"{amount} ago"
    return "in under a minute" if seconds > 0 else "just now"


def label(name: str) -> str:
    """`birthDate` and `pending_review` as people write them."""
    words = re.sub(r"(?<=[a-z])[A-Z](?![A-Z])", lambda capital: f" {capital[0].lower()}", str(name)).replace("_", " ")
    return words[:1].upper() + words[1:]
