"""What the bookings add: rooms on the books, and how many are usually won and lost before the night."""

import attrs
import numpy as np

from melmastoon_adapters.forecasting.table import (
    YEAR,
    Array,
    Days,
    Table,
    days_ahead,
    last_same_weekday,
    table_of,
    trailing_mean,
)
from melmastoon_core.json_values import JsonObject


@attrs.frozen
class Books:
    """Rooms by night and lead: how many had been booked, and cancelled, by the end of the day `lead` days before."""

    booked: Array
    canceled: Array

    @classmethod
    def of(cls, bookings: list[JsonObject], first_day: str, days: int, horizon: int) -> "Books":
        def day_numbers(field: str) -> Days:
            dates = np.array([each.get(field, "9999-12-31") for each in bookings], "datetime64[D]")
            return np.asarray(dates - np.datetime64(first_day), np.int64)

        arrival = day_numbers("arrival")
        departure = arrival + np.array([each["nights"] for each in bookings], np.int64)
        rooms = np.array([each.get("rooms", 1) for each in bookings], float)
        nights = days + horizon
        stay = np.clip([arrival, departure], 0, nights)

        def rooms_by(day: Days) -> Array:
            # Differences along both axes, so that a long stay costs no more than a short one.
            changes = np.zeros((nights + 1, days + 1))
            np.add.at(changes, (stay, np.clip(day, 0, days)), [rooms, -rooms])
            by_night_and_day = changes.cumsum(axis=0).cumsum(axis=1)
            night = np.arange(nights)[:, None]
            by_lead: Array = by_night_and_day[night, np.clip(night - np.arange(horizon + 1), 0, days - 1)]
            return by_lead

        booked_on = day_numbers("bookedOn")
        return cls(rooms_by(booked_on), rooms_by(np.maximum(day_numbers("canceledOn"), booked_on)))

    @property
    def held(self) -> Array:
        return self.booked - self.canceled

    def since(self, day: int) -> "Books":
        return Books(self.booked[day:], self.canceled[day:])

    def complete_since(self, rooms: Array) -> int:
        """The day from which they account for most of the history. An export may hold only recent or future stays."""
        short = trailing_mean(self.held[: len(rooms), 0] - rooms / 2, 7) < -0.5
        return int(np.flatnonzero(short)[-1]) + 1 if short.any() else 0


def pickup_table(rooms: Array, books: Books, seasonal: Array) -> Table:
    days, horizon = seasonal.shape
    today = np.arange(days)[:, None]
    ahead = days_ahead(days, horizon)
    lead = np.arange(1, horizon + 1)
    held = books.held
    on_books = held[ahead, lead]
    # Each day shows one step of the booking curve of every night ahead, which is fresher than whole past curves.
    won = books.booked[ahead - 1, lead - 1] - books.booked[ahead - 1, lead]
    lost = books.canceled[ahead - 1, lead - 1] - books.canceled[ahead - 1, lead]
    at_risk = held[ahead - 1, lead] + won
    stays = np.cumprod(1 - trailing_mean(lost, 112) / np.maximum(trailing_mean(at_risk, 112), 1e-9), axis=1)
    survivors = on_books * stays
    to_come = np.cumsum(trailing_mean(won, 28) * stays, axis=1)
    to_come_now = np.cumsum(trailing_mean(won, 7) * stays, axis=1)
    unbooked = np.nan_to_num(trailing_mean(rooms - held[:days, 0], 28))
    base = survivors + to_come + unbooked[today]

    picked_up = rooms[:, None] - held[:days, 1:]

    def of_night(values: Array, nights: Days) -> Array:
        return np.where((nights >= 0) & (nights <= today), values[np.clip(nights, 0, days - 1), lead - 1], np.nan)

    weekday = trailing_mean(picked_up - trailing_mean(picked_up, 7), 12, step=7)
    year_ago = of_night(trailing_mean(picked_up, 21), np.minimum(ahead - YEAR + 10, today))
    around = trailing_mean(on_books.T, 7).T[:, np.minimum(lead + 2, horizon - 1)]
    ceiling = np.fmax.accumulate(rooms)[today]
    later = 1 - 0.9**lead
    return table_of(
        base,
        [
            (to_come_now - to_come, 0.2),
            (to_come, 0),
            (survivors - on_books, 0),
            (of_night(weekday, last_same_weekday(ahead)), 0.6),
            (on_books + year_ago - base, 0.3),
            (seasonal - base, 0.25 * later),
            (np.maximum(base - ceiling, 0), -0.7),
            (around - on_books, 0.1 * later),
        ],
        # A group on the books counts in full, even if the hotel has never had so many guests.
        least=survivors,
    )
