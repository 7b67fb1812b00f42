"""A row for each past origin and lead, holding what could be known at that origin."""

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[np.float64]
Days = NDArray[np.int64]
YEAR = 364
"""Whole weeks, so that weekdays line up."""


@attrs.frozen
class Table:
    """The forecast is `base` plus a weighted sum of `columns`. Arrays are by origin, then lead, then column."""

    base: Array
    columns: Array
    prior: Array
    """The weights to use where the past says nothing, by lead and column."""

    least: Array | float = -np.inf
    """No forecast is lower."""

    def forecast(self, weights: Array) -> Array:
        forecast: Array = self.base + (self.columns * weights).sum(axis=-1)
        return forecast


def table_of(base: Array, columns: list[tuple[Array, Array | float]], least: Array | float = -np.inf) -> Table:
    """Each column comes with its prior weight. One that cannot be known yet is NaN, and adds nothing."""
    stacked = np.stack([np.broadcast_to(column, base.shape) for column, _ in columns], axis=-1)
    prior = np.stack([np.broadcast_to(weight, base.shape[1:]) for _, weight in columns], axis=-1)
    return Table(base, np.nan_to_num(stacked), prior, least)


def days_ahead(origins: int, horizon: int) -> Days:
    return np.arange(origins)[:, None] + np.arange(1, horizon + 1)


def last_same_weekday(ahead: Days) -> Days:
    """For each day ahead, the latest day up to its origin that fell on the same weekday."""
    return ahead - 7 * (np.arange(ahead.shape[1]) // 7 + 1)


def at(values: Array, days: Days) -> Array:
    """NaN for a day outside the series."""
    inside = (days >= 0) & (days < len(values))
    return np.where(inside, values[np.clip(days, 0, len(values) - 1)], np.nan)


def trailing_mean(values: Array, count: int, step: int = 1) -> Array:
    """For each day, the mean of it and the days before it, `step` apart. Missing days are left out."""
    known = ~np.isnan(values)
    reach = (count - 1) * step
    padding = [(reach, 0)] + [(0, 0)] * (values.ndim - 1)
    total, seen = (
        sliding_window_view(np.pad(each, padding), reach + 1, axis=0)[..., ::step].sum(axis=-1)
        for each in (np.nan_to_num(values), known)
    )
    return np.where(seen > 0, total / np.maximum(seen, 1), np.nan)


def carried_forward(values: Array) -> Array:
    """The last known value stands in for each missing one."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]
