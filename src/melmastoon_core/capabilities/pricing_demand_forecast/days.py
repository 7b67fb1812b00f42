"""What both methods share: the history by day, and the form of an answer."""

import math
from collections.abc import Iterable
from datetime import date, timedelta
from statistics import fmean

from melmastoon_core.json_values import JsonObject


def rooms_by_day(inputs: JsonObject) -> dict[date, float]:
    return {date.fromisoformat(each["date"]): each["value"] for each in inputs["history"]}


def days_after(last: date, count: int) -> list[date]:
    return [last + timedelta(lead) for lead in range(1, int(count) + 1)]


def untested_width(history: dict[date, float]) -> float:
    """Half an interval, where the history is too short to have shown any errors: chance, and a fifth of the level."""
    level = fmean(history.values())
    return 1.28 * math.sqrt(level + 1) + level / 5


def forecast_of(
    inputs: JsonObject, last: date, values: Iterable[float], half_widths: Iterable[float], basis: str
) -> JsonObject:
    def rooms(value: float) -> float:
        return float(min(max(0, round(value, 1)), inputs.get("capacity", math.inf)))

    days: list[JsonObject] = []
    for day, raw, width in zip(days_after(last, inputs["horizonDays"]), values, half_widths, strict=True):
        value = rooms(raw)
        days.append({"date": str(day), "value": value, "low": rooms(value - width), "high": rooms(value + width)})
    busiest, quietest = (pick(days, key=lambda day: day["value"]) for pick in (max, min))
    return {
        "days": days,
        "explanation": (
            f"About {fmean(day['value'] for day in days):.0f} rooms a night, from {quietest['value']:.0f} on "
            f"{quietest['date']} to {busiest['value']:.0f} on {busiest['date']}. Based on {basis}."
        ),
    }
