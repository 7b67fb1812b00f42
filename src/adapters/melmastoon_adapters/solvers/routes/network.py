"""A workday in PyVRP's terms. Each round of a shift is a vehicle, and whole numbers are thousandths."""

import math
from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np
import pyvrp

from melmastoon_core.capabilities.housekeeping_route_optimize.workday import Span, Task, Workday

SCALE = 1000
RESTOCK = -1
_UNLIMITED = 10**13

Visits = list[int]
"""Indexes of tasks, with RESTOCK for a return to the base."""


def up(amount: float) -> int:
    """Rounding is always against us, so that what holds in thousandths holds exactly."""
    return math.ceil(amount * SCALE - 1e-7)


def down(amount: float) -> int:
    return math.floor(amount * SCALE + 1e-7)


@attrs.frozen
class Round:
    person: int
    base: int
    """The location, which is also the depot."""
    start: int
    end: int
    capacity: int
    restock: int | None
    """The depot where the cart is filled again."""


class Network:
    """A plan is a list of visits for each of `rounds`."""

    def __init__(self, day: Workday, tasks: Sequence[Task]) -> None:
        self.day, self.tasks = day, tasks
        bases = list(dict.fromkeys(person.base for person in day.staff))
        restocks = list(
            dict.fromkeys(
                (bases.index(person.base), up(person.restock_minutes))
                for person in day.staff
                if person.restock_minutes is not None
            )
        )
        self.depots = [*((base, 0) for base in range(len(bases))), *restocks]
        """The location of each, and the time spent there."""
        self.rounds = [
            self._round(index, span, bases.index(person.base), len(bases))
            for index, person in enumerate(day.staff)
            for span in person.rounds()
            if up(span.start) <= down(span.end)
        ]
        self.first_task = len(bases)
        """Each task has a location of its own, after the bases."""
        minutes = np.array(day.travel.table([*bases, *(task.location for task in tasks)]), float)
        self.travel = np.ceil(minutes * SCALE - 1e-7).astype(np.int64)
        self.service = np.array([0] * len(bases) + [up(task.minutes) for task in tasks])
        self.work = self.travel + self.service
        """A leg with the task at its end: their sum over a round is its workload."""
        np.fill_diagonal(self.travel, 0)
        np.fill_diagonal(self.work, 0)
        self.earliest = [up(task.earliest) for task in tasks]
        self.latest = [max(down(task.latest_start), up(task.earliest)) for task in tasks]
        self.loads = [up(task.load) for task in tasks]
        self._legs, self._service = self.travel.tolist(), self.service.tolist()
        alike = defaultdict(list)
        for index, each in enumerate(self.rounds):
            alike[attrs.evolve(each, person=0)].append(index)
        self._fleets = list(alike.values())

    def _round(self, index: int, span: Span, base: int, bases: int) -> Round:
        person = self.day.staff[index]
        restock = None
        if person.restock_minutes is not None and person.capacity is not None:
            restock = self.depots.index((base, up(person.restock_minutes)), bases)
        capacity = _UNLIMITED if person.capacity is None else down(person.capacity)
        return Round(index, base, up(span.start), down(span.end), capacity, restock)

    def path(self, turn: Round, visits: Visits) -> list[int]:
        return [turn.base, *(turn.base if visit == RESTOCK else self.first_task + visit for visit in visits), turn.base]

    def starts(self, turn: Round, visits: Visits, latest: Sequence[int]) -> list[int] | None:
        """When each visit starts at the earliest, or None if the round breaks a rule."""
        now, here, load, starts = turn.start, turn.base, 0, []
        for visit in visits:
            there = turn.base if visit == RESTOCK else self.first_task + visit
            now += self._legs[here][there]
            if visit == RESTOCK:
                assert turn.restock is not None
                starts.append(now)
                now, load = now + self.depots[turn.restock][1], 0
            else:
                now, load = max(now, self.earliest[visit]), load + self.loads[visit]
                if now > latest[visit] or load > turn.capacity:
                    return None
                starts.append(now)
                now += self._service[there]
            here = there
        return starts if now + self._legs[here][turn.base] <= turn.end else None

    def data(self, latest: Sequence[int], prizes: Sequence[int] | None, busy: float | None) -> pyvrp.ProblemData:
        """With `prizes`, tasks may be left out. `busy` is the share of a round beyond which work costs extra."""
        has_carts = any(self.loads) and any(each.capacity < _UNLIMITED for each in self.rounds)
        clients = [
            pyvrp.Client(
                location=self.first_task + index,
                delivery=[self.loads[index]] if has_carts else [],
                service_duration=self._service[self.first_task + index],
                tw_early=self.earliest[index],
                tw_late=latest[index],
                prize=prizes[index] if prizes else 0,
                required=not prizes,
            )
            for index in range(len(self.tasks))
        ]
        fleets = []
        for fleet in self._fleets:
            turn = self.rounds[fleet[0]]
            fleets.append(
                pyvrp.VehicleType(
                    num_available=len(fleet),
                    capacity=[turn.capacity] if has_carts else [],
                    start_depot=turn.base,
                    end_depot=turn.base,
                    tw_early=turn.start,
                    tw_late=turn.end,
                    max_distance=_UNLIMITED if busy is None else round(busy * (turn.end - turn.start)),
                    reload_depots=[turn.restock] if has_carts and turn.restock is not None else [],
                )
            )
        return pyvrp.ProblemData(
            locations=[pyvrp.Location(0, 0) for _ in self.travel],
            clients=clients,
            depots=[pyvrp.Depot(location, service_duration=duration) for location, duration in self.depots],
            vehicle_types=fleets,
            distance_matrices=[self.travel if busy is None else self.work],
            duration_matrices=[self.travel],
        )

    def plan_of(self, solution: pyvrp.Solution) -> list[Visits]:
        plan: list[Visits] = [[] for _ in self.rounds]
        free = [iter(fleet) for fleet in self._fleets]
        for route in solution.routes():
            visits = plan[next(free[route.vehicle_type()])]
            for activity in route:
                if activity.is_client():
                    visits.append(activity.idx)
                elif visits:
                    visits.append(RESTOCK)
            visits[:] = tidied(visits)
        return plan

    def solution_of(self, data: pyvrp.ProblemData, plan: list[Visits]) -> pyvrp.Solution:
        def activity(turn: Round, visit: int) -> pyvrp.Activity:
            if visit == RESTOCK and turn.restock is not None:
                return pyvrp.Activity(pyvrp.ActivityType.DEPOT, turn.restock)
            return pyvrp.Activity(pyvrp.ActivityType.CLIENT, visit)

        routes = [
            pyvrp.Route(data, [activity(self.rounds[index], visit) for visit in plan[index]], kind)
            for kind, fleet in enumerate(self._fleets)
            for index in fleet
            if plan[index]
        ]
        return pyvrp.Solution(data, routes)


def tidied(visits: Visits) -> Visits:
    """Without restocks that have no task before or after them."""
    kept: Visits = []
    for visit in visits:
        if visit != RESTOCK or (kept and kept[-1] != RESTOCK):
            kept.append(visit)
    return kept[:-1] if kept and kept[-1] == RESTOCK else kept
