"""Replays the past: weights are fitted on what was known at the time, so the errors are honest."""

import itertools

import numpy as np

from melmastoon_adapters.forecasting.table import Array, Table, at, days_ahead

_REFIT_DAYS = 28
_WARM_UP_DAYS = 14
_HALF_LIFE_DAYS = 365
LEAD_BANDS = (0, 1, 2, 4, 7, 14, 21, 28, 42, 63, 91, 182, 366)


def replay(table: Table, rooms: Array, prior_days: float) -> Array:
    """The forecast from every origin; the last is the one asked for. The prior counts as `prior_days` of evidence."""
    days, horizon = table.base.shape
    ahead = days_ahead(days, horizon)
    forecast = table.forecast(table.prior)
    missed = at(rooms, ahead) - forecast
    for start, end in itertools.pairwise(LEAD_BANDS):
        leads = slice(start, end)
        sample = slice(start, end, max(1, (end - start) // 7))
        for origin in range(days - 1, 2 * _WARM_UP_DAYS, -_REFIT_DAYS):
            known = (ahead[:, sample] <= origin) & ~np.isnan(missed[:, sample])
            known[:_WARM_UP_DAYS] = False
            if known.any():
                age = origin - ahead[:, sample][known]
                weight = 0.5 ** (age / _HALF_LIFE_DAYS) / known.shape[1] / prior_days
                change = _robust_ridge(table.columns[:, sample][known], missed[:, sample][known], weight)
                served = slice(origin, origin + _REFIT_DAYS)
                forecast[served, leads] += table.columns[served, leads] @ change
    return np.maximum(forecast, table.least)


def _robust_ridge(columns: Array, target: Array, weight: Array) -> Array:
    """Reweighted to come close to least absolute error, so that one large group does not set the weights."""
    typical = max(float(np.abs(target).mean()), 1e-6)
    penalty = np.eye(columns.shape[1]) * typical
    change: Array = np.zeros(columns.shape[1])
    for _ in range(3):
        weighted = columns.T * (weight / np.maximum(np.abs(target - columns @ change), typical / 2))
        change = np.linalg.solve(weighted @ columns + penalty, weighted @ target).astype(float)
    return change
