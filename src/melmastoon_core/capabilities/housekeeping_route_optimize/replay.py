"""Walks a route as it is written, whoever wrote it."""

import attrs

from melmastoon_core.capabilities.housekeeping_route_optimize.reasons import TOLERANCE
from melmastoon_core.capabilities.housekeeping_route_optimize.workday import Attendant, Task, Workday, clock_of
from melmastoon_core.json_values import JsonObject


@attrs.define
class Replay:
    work: float = 0
    travel: float = 0
    faults: list[str] = attrs.Factory(list)


def replay(day: Workday, person: Attendant, stops: list[JsonObject], tasks: dict[str, Task]) -> Replay:
    result = Replay()

    def walk(origin: str, destination: str) -> float:
        minutes = day.travel.minutes(origin, destination)
        result.travel += minutes
        return minutes

    left = list(reversed(stops))
    rounds = list(person.rounds())
    for span in rounds:
        now, here, load = span.start, person.base, 0.0
        while left and (span is rounds[-1] or left[-1]["start"] <= span.end + TOLERANCE):
            stop = left.pop()
            task = tasks[stop["taskId"]]
            if stop.get("restockBefore"):
                if person.restock_minutes is None:
                    result.faults.append(f"restocks before {task.id}, but has no restockMinutes")
                result.work += person.restock_minutes or 0
                now, here, load = now + walk(here, person.base) + (person.restock_minutes or 0), person.base, 0
            if stop["start"] < now + walk(here, task.location) - TOLERANCE:
                result.faults.append(f"cannot be at {task.id} by {clock_of(stop['start'])}")
            if not task.earliest - TOLERANCE <= stop["start"] <= task.latest_start + TOLERANCE:
                result.faults.append(f"starts {task.id} outside its window")
            now, here, load = stop["start"] + task.minutes, task.location, load + task.load
            result.work += task.minutes
            if person.capacity is not None and load > person.capacity + TOLERANCE:
                result.faults.append(f"has run out of cart space at {task.id}")
        if now + walk(here, person.base) > span.end + TOLERANCE:
            result.faults.append(f"is not back at the base by {clock_of(span.end)}")
    return result
