"""The method `local/last-year-naive`, which needs no extra."""

from datetime import date, timedelta

from melmastoon_core.capabilities.pricing_demand_forecast.days import (
    days_after,
    forecast_of,
    rooms_by_day,
    untested_width,
)
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject

_YEAR = 364
_MIN_ERRORS = 7


def last_year_naive(job: Job) -> JsonObject:
    history = rooms_by_day(job.inputs)
    last = max(history)
    lags = [_lag(history, day, last) for day in days_after(last, job.inputs["horizonDays"])]
    widths = {lag: _half_width(history, lag, last) for lag in set(lags)}
    values = [history[last + timedelta(lead - lag)] for lead, lag in enumerate(lags, 1)]
    basis = "the same weekday a year ago" if _YEAR in lags else "the latest same weekday"
    return forecast_of(job.inputs, last, values, [widths[lag] for lag in lags], basis)


def _lag(history: dict[date, float], day: date, last: date) -> int:
    """How far back the day to copy lies: a year, else a week either side, else the latest same weekday or day."""
    lead = (day - last).days
    weeks = range(-(-lead // 7) * 7, lead + 56, 7)
    return next(lag for lag in (_YEAR, _YEAR - 7, _YEAR + 7, *weeks, lead) if day - timedelta(lag) in history)


def _half_width(history: dict[date, float], lag: int, last: date) -> float:
    """What 80% of the past year's errors at this lag stayed within."""
    back, since = timedelta(lag), last - timedelta(_YEAR)
    errors = sorted(
        abs(value - history[day - back]) for day, value in history.items() if day > since and day - back in history
    )
    return errors[int(len(errors) * 0.8)] if len(errors) >= _MIN_ERRORS else 2 * untested_width(history)
