"""A request for routes. Times are minutes after midnight."""

from collections.abc import Iterator
from typing import Self

import attrs

from melmastoon_core.capabilities.housekeeping_route_optimize.travel import Building, Matrix, travel_of
from melmastoon_core.json_values import JsonObject

DAY_MINUTES = 1440
LAST_MINUTE = 100_000


def minute_of(time: str | float) -> float:
    if not isinstance(time, str):
        return time
    hours, minutes = time.split(":")
    return int(hours) * 60 + int(minutes)


def clock_of(minute: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(minute), 60))


@attrs.frozen(kw_only=True)
class Task:
    id: str
    location: str
    minutes: float
    earliest: float
    latest_start: float
    load: float
    priority: int


@attrs.frozen
class Span:
    start: float
    end: float


@attrs.frozen(kw_only=True)
class Attendant:
    id: str
    base: str
    shift: Span
    breaks: tuple[Span, ...]
    capacity: float | None
    restock_minutes: float | None

    def rounds(self) -> Iterator[Span]:
        """The parts of the shift between its breaks. Each begins at the base with a full cart, and ends there."""
        start = self.shift.start
        for pause in self.breaks:
            yield Span(start, pause.start)
            start = pause.end
        yield Span(start, self.shift.end)


@attrs.frozen(kw_only=True)
class Workday:
    staff: tuple[Attendant, ...]
    tasks: tuple[Task, ...]
    travel: Matrix | Building
    balanced: bool

    @classmethod
    def of(cls, inputs: JsonObject) -> Self:
        """From inputs that have passed the schema."""
        return cls(
            staff=tuple(map(_attendant, inputs["staff"])),
            tasks=tuple(map(_task, inputs["tasks"])),
            travel=travel_of(inputs),
            balanced=inputs.get("objective", "balanced") == "balanced",
        )


def _attendant(person: JsonObject) -> Attendant:
    breaks = sorted((minute_of(pause["start"]), pause["minutes"]) for pause in person.get("breaks", ()))
    return Attendant(
        id=person["id"],
        base=person["base"],
        shift=Span(minute_of(person["shiftStart"]), minute_of(person["shiftEnd"])),
        breaks=tuple(Span(start, start + minutes) for start, minutes in breaks),
        capacity=person.get("capacity"),
        restock_minutes=person.get("restockMinutes"),
    )


def _task(task: JsonObject) -> Task:
    return Task(
        id=task["id"],
        location=task["location"],
        minutes=task["minutes"],
        earliest=minute_of(task.get("earliest", 0)),
        latest_start=minute_of(task.get("latestStart", LAST_MINUTE)),
        load=task.get("load", 0),
        priority=int(task.get("priority", 0)),
    )
