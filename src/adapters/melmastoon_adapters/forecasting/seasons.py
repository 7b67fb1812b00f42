"""What the history alone says: the recent level, the weekday, and the same season a year ago."""

import numpy as np

from melmastoon_adapters.forecasting.table import (
    YEAR,
    Array,
    Table,
    at,
    carried_forward,
    days_ahead,
    last_same_weekday,
    table_of,
    trailing_mean,
)


def seasonal_table(rooms: Array, horizon: int) -> Table:
    today = np.arange(len(rooms))[:, None]
    ahead = days_ahead(len(rooms), horizon)
    lead = np.arange(1, horizon + 1)
    week = carried_forward(trailing_mean(rooms, 7))
    month = carried_forward(trailing_mean(rooms, 28))
    weekday = np.nan_to_num(trailing_mean(rooms - week, 12, step=7))
    weekday -= trailing_mean(weekday, 7)
    weekday_ahead = np.nan_to_num(at(weekday, last_same_weekday(ahead)))
    year_ago = ahead - YEAR * ((lead + YEAR - 1) // YEAR)

    def season(width: int) -> Array:
        # A trailing mean that ends half its width later is centred.
        centred = at(trailing_mean(rooms, width), np.minimum(year_ago + width // 2, today))
        return np.where(year_ago >= 0, centred, np.nan)

    narrow, middle, wide = season(7), season(21), season(49)
    growth = rooms - at(rooms, today[:, 0] - YEAR)
    # The present fades with the lead, and the season takes over.
    later = 1 - 0.9**lead
    with_season = np.where(np.isnan(middle), np.nan, later)
    return table_of(
        week[today] + np.zeros(horizon),
        [
            ((rooms - weekday - week)[today] * 0.7**lead, 1),
            ((month - week)[today] * later, 0.1),
            ((month - week)[today] * later * np.isnan(middle), 0.4),
            (weekday_ahead, 0.6),
            ((middle - week[today]) * later, 0.88),
            (narrow - middle, 0.2),
            (wide - middle, 0.25),
            (at(rooms, year_ago) - narrow - weekday_ahead, 0.17),
            (trailing_mean(growth, 28)[today] * with_season, 0.3),
            (trailing_mean(growth, 182)[today] * with_season, 0.25),
        ],
    )
