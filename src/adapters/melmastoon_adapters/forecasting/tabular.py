"""The method `local/tabular`."""

import attrs
import numpy as np

from melmastoon_adapters.forecasting.backtest import replay
from melmastoon_adapters.forecasting.intervals import half_widths
from melmastoon_adapters.forecasting.pickup import Books, pickup_table
from melmastoon_adapters.forecasting.seasons import seasonal_table
from melmastoon_adapters.forecasting.table import YEAR, Array, at, days_ahead
from melmastoon_core.capabilities.pricing_demand_forecast.days import forecast_of, rooms_by_day, untested_width
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject

_DAYS_USED = 4 * YEAR
_MIN_DAYS_OF_BOOKINGS = 14
# A year holds each season once, but many booking curves, so the seasonal weights move more slowly.
_SEASONAL_PRIOR_DAYS = 1000
_PICKUP_PRIOR_DAYS = 120


@attrs.frozen
class _Fullness:
    """A logit scale, on which growth and weekdays move a nearly full house less than a half-empty one."""

    peak: float

    def of(self, rooms: Array) -> Array:
        share = np.clip(rooms / self.peak, 0, 1)
        return np.log((share + 0.3) / (1.2 - share))

    def rooms(self, fullness: Array) -> Array:
        share: Array = np.clip(1.5 / (1 + np.exp(-fullness)) - 0.3, 0, 1)
        return self.peak * share

    def slope(self, rooms: Array) -> Array:
        share = np.clip(rooms / self.peak, 0, 1)
        return (share + 0.3) * (1.2 - share) / 0.75**2


def forecast(job: Job) -> JsonObject:
    horizon = int(job.inputs["horizonDays"])
    history = rooms_by_day(job.inputs)
    last = max(history)
    first = min(day for day in history if (last - day).days < _DAYS_USED)
    rooms = np.full((last - first).days + 1, np.nan)
    for day, value in history.items():
        if day >= first:
            rooms[(day - first).days] = value

    scale = _Fullness(max(np.nanmax(rooms), 1))
    fullness = scale.of(rooms)
    replayed = scale.rooms(replay(seasonal_table(fullness, horizon), fullness, _SEASONAL_PRIOR_DAYS))
    basis = "the recent level and the weekday" + (", and the season a year ago" if len(rooms) >= YEAR else "")
    at_least = np.zeros(horizon)
    if bookings := job.inputs.get("bookings"):
        books = Books.of(bookings, first.isoformat(), len(rooms), horizon)
        start = books.complete_since(rooms)
        if start == 0 or len(rooms) - start >= _MIN_DAYS_OF_BOOKINGS:
            rooms = rooms[start:]
            replayed = replay(pickup_table(rooms, books.since(start), replayed[start:]), rooms, _PICKUP_PRIOR_DAYS)
            basis = f"the rooms on the books, their usual pickup and cancellations, {basis}"
        else:
            at_least = books.held[len(rooms) :, 1:].diagonal()
            basis += ". The bookings lack past stays, so they only set a minimum"

    replayed = np.clip(replayed, 0, job.inputs.get("capacity"))
    slope = scale.slope(replayed)
    errors = (at(rooms, days_ahead(len(rooms), horizon)) - replayed) / slope
    expected = np.maximum(replayed[-1], at_least)
    widths = half_widths(errors, untested_width(history)) * slope[-1]
    return forecast_of(job.inputs, last, expected, np.maximum(widths, 0.5), basis)
