"""A hotel's exports of occupancy and bookings, as the inputs of a forecast."""

import itertools
import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from melmastoon_adapters.tables import Column, Reading, Row, read_table
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

_HISTORY = [
    Column("date", "date", aliases=["stay date", "night", "business date", "day"]),
    Column(
        "occupied rooms",
        "number",
        aliases=["rooms sold", "rooms occupied", "occupied", "room nights", "sold", "value", "rooms"],
        required=False,
    ),
]
_BOOKINGS = [
    Column("arrival", "date", aliases=["arrival date", "check in", "check in date", "from"]),
    Column("nights", "integer", aliases=["length of stay", "los", "number of nights"], required=False),
    Column("departure", "date", aliases=["departure date", "check out", "check out date", "to"], required=False),
    Column(
        "booked on",
        "date",
        aliases=["booking date", "booked", "created", "created at", "created on", "reservation date"],
        required=False,
    ),
    Column("lead time", "integer", aliases=["lead days"], required=False),
    Column(
        "canceled on",
        "date",
        aliases=["cancelled on", "cancellation date", "cancel date", "canceled at", "cancelled at"],
        required=False,
    ),
    Column("canceled", "flag", aliases=["cancelled", "is canceled", "is cancelled"], required=False),
    Column("status", aliases=["reservation status", "booking status", "state"], required=False),
    Column("rooms", "integer", aliases=["number of rooms", "room count"], required=False),
]
_MAX_DAYS = 3660


def read_history(path: Path, reading: Reading) -> list[JsonObject]:
    """A day whose figure is empty is unknown."""
    rows: dict[str, Row] = {}
    for row in read_table(path, _HISTORY, reading):
        if (first := rows.setdefault(row["date"], row)) is not row:
            raise row.fault(f"{row['date']} is on line {first.line} too. Give one total for each day.")
        if row.get("occupied rooms", 0) < 0:
            raise row.fault("the occupied rooms are below 0.")
    history = [{"date": day, "value": row["occupied rooms"]} for day, row in rows.items() if "occupied rooms" in row]
    if not history:
        raise InvalidInput(f"{path} needs figures in a column headed occupied rooms or rooms sold.")
    return history


def read_bookings(path: Path, reading: Reading) -> list[JsonObject]:
    bookings, undated = [], 0
    for row in read_table(path, _BOOKINGS, reading):
        booking = _booking(row)
        status = "".join(filter(str.isalpha, row.get("status", ""))).casefold()
        if "canceled on" in row or status == "noshow":
            booking["canceledOn"] = row.get("canceled on", row["arrival"])
        elif row.get("canceled") or status.startswith(("cancel", "cxl", "void")):
            undated += 1
            continue
        bookings.append(booking)
    if undated:
        print(f"{path}: left out {undated} cancelled bookings that have no 'canceled on' date.", file=sys.stderr)
    return bookings


def _booking(row: Row) -> JsonObject:
    arrival = date.fromisoformat(row["arrival"])
    if "nights" not in row and "departure" not in row:
        raise row.fault("a booking needs 'nights' or 'departure'.")
    if "booked on" not in row and "lead time" not in row:
        raise row.fault("a booking needs 'booked on' or 'lead time'.")
    nights = row["nights"] if "nights" in row else (date.fromisoformat(row["departure"]) - arrival).days
    for name, value in (("stay", nights), ("lead time", row.get("lead time", 0))):
        if not 0 <= value <= _MAX_DAYS:
            raise row.fault(f"the {name} is {value} days. It must be from 0 to {_MAX_DAYS}.")
    if row.get("rooms", 1) < 1:
        raise row.fault("a booking needs at least 1 room.")
    booked_on = row.get("booked on") or str(arrival - timedelta(row["lead time"]))
    booking = {"bookedOn": booked_on, "arrival": row["arrival"], "nights": nights}
    return booking | {"rooms": row["rooms"]} if "rooms" in row else booking


def history_of(bookings: list[JsonObject], last: date) -> list[JsonObject]:
    """Occupied rooms from the first arrival to `last`, as known on that day."""
    changes: Counter[int] = Counter()
    known = str(last)
    for booking in bookings:
        if booking["arrival"] <= known < booking.get("canceledOn", "9999"):
            arrival = date.fromisoformat(booking["arrival"]).toordinal()
            changes[arrival] += booking.get("rooms", 1)
            changes[arrival + booking["nights"]] -= booking.get("rooms", 1)
    if not changes:
        raise InvalidInput(f"No booking was stayed by {last}. Add past stays, or give a table of occupied rooms too.")
    days = range(min(changes), last.toordinal() + 1)
    rooms = itertools.accumulate(changes[day] for day in days)
    history = [{"date": str(date.fromordinal(day)), "value": value} for day, value in zip(days, rooms, strict=True)]
    return history[-_MAX_DAYS:]
