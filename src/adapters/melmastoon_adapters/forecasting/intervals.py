"""80% intervals, as wide as the replayed forecasts' own errors."""

import itertools

import numpy as np

from melmastoon_adapters.forecasting.backtest import LEAD_BANDS
from melmastoon_adapters.forecasting.table import Array, days_ahead

_COVERAGE = 0.8
_HALF_LIFE_DAYS = 90
_MIN_DAYS = 7
_WIDENING = 0.3


def half_widths(errors: Array, guess: float) -> Array:
    """By lead. `errors` are by origin and lead, NaN where unknown; `guess` is for a next day that has none yet."""
    days, horizon = errors.shape
    age = days - days_ahead(days, horizon)
    leads, widths = [], []
    for start, end in itertools.pairwise(LEAD_BANDS):
        band = errors[:, start:end]
        known = ~np.isnan(band)
        if (nights := known.any(axis=1).sum()) >= _MIN_DAYS + start // 2:
            # Few errors understate the next one.
            level = min(1, _COVERAGE * (1 + 2 / nights))
            weights = 0.5 ** (age[:, start:end][known] / _HALF_LIFE_DAYS)
            leads.append(start + (band.shape[1] + 1) / 2)
            widths.append(np.quantile(np.abs(band[known]), level, weights=weights, method="inverted_cdf"))
    leads, widths = leads or [1], widths or [guess]
    lead = np.arange(1, horizon + 1)
    # Past the longest lead that the history can test, the width keeps growing.
    width: Array = np.interp(lead, leads, np.maximum.accumulate(widths)) * np.maximum(lead / leads[-1], 1) ** _WIDENING
    return width
