"""A valid roster person by person, then better ones for as long as the effort allows."""

import time
from collections.abc import Sequence

import numpy as np

from melmastoon_adapters.solvers.effort import Clock, Effort
from melmastoon_adapters.solvers.shifts.arrays import Costs, Floats, Ints
from melmastoon_adapters.solvers.shifts.dive import Column, Dive
from melmastoon_adapters.solvers.shifts.rows import Rows
from melmastoon_core.capabilities.staff_shift_optimize.rota import OFF, Rota
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.inference.models import AttemptFailed, Failure
from melmastoon_core.json_values import JsonObject

DEFAULT_TIME_LIMIT_MS = 2000
_WORK_SHARE = 0.7
_BACKSTOP_SHARE = 0.9
_FIRST_ROSTER_GRACE_S = 20
_MAX_CONFLICTS = 5
_ROUNDS_PER_DIVE = 100
_SHARE_FOR_EVERYONE = 0.7
_SHARE_FOR_A_GROUP = 0.1
_STALE_DIVES_EACH = 15


def solve(job: Job, clock: Clock = time.monotonic) -> JsonObject:
    seconds = job.inputs.get("timeLimitMs", DEFAULT_TIME_LIMIT_MS) / 1000
    effort = Effort(seconds * _WORK_SHARE, seconds * _BACKSTOP_SHARE, clock)
    rota = Rota.of(job.inputs)
    search = Search(rota, effort)
    search.construct(give_up_s=seconds + _FIRST_ROSTER_GRACE_S)
    search.improve()
    assignments = [
        {"staffId": person.id, "date": date, "shiftId": rota.shifts[shift].id}
        for date, shifts in zip(rota.dates, search.roster.T.tolist(), strict=True)
        for person, shift in zip(rota.staff, shifts, strict=True)
        if shift != OFF
    ]
    return {"assignments": assignments}


class Search:
    def __init__(self, rota: Rota, effort: Effort) -> None:
        self._rota, self._effort = rota, effort
        self._costs = Costs(rota)
        self._rows = Rows(rota, self._costs, effort)
        self._random = np.random.default_rng(0)
        self.roster = np.full((len(rota.staff), len(rota.dates)), OFF)

    def construct(self, give_up_s: float) -> None:
        """Raises InvalidInput if someone's rules conflict."""
        conflicts: list[Problem] = []
        for person in range(len(self.roster)):
            row = self._first_row(person, give_up_s)
            if isinstance(row, Problem):
                conflicts.append(row)
            else:
                self.roster[person] = row
            if len(conflicts) == _MAX_CONFLICTS:
                break
        if conflicts:
            raise InvalidInput("No roster can keep every hard rule.", conflicts)

    def _first_row(self, person: int, give_up_s: float) -> Ints | Problem:
        rules = self._rota.staff[person]
        left_s = give_up_s - self._effort.elapsed_s
        if left_s > 0:
            if person in self._rows.with_graph:
                costs = self._costs_beside_the_others(self.roster, person)
                # If the cheapest days leave too few minutes once the caps bite, spare the capped shifts.
                spared = costs + (self._costs.under.max() + 1) * len(costs) / (self._costs.caps[person] + 1)
                for each in (costs, spared):
                    if (row := self._rows.valid(person, each)) is not None:
                        return row
            if not rules.min_minutes:
                return np.full(len(self._rota.dates), OFF)
            # CP-SAT takes half a second to import, and most requests never need it.
            from melmastoon_adapters.solvers.shifts.exact import PersonModel, conflicting_rules

            model = PersonModel(self._rota, rules, self._effort)
            if (row := model.solve(left_s / 4)) is not None:
                return row
            if model.impossible:
                *others, last = conflicting_rules(self._rota, rules, self._effort)
                conflict = (
                    f"{', '.join(others)} and {last} conflict" if others else f"{last} is more than the days hold"
                )
                return Problem(f"inputs.staff.{person}", f"for {rules.id}, {conflict}")
        raise AttemptFailed(Failure.TIMEOUT, "No valid roster was found in time.")

    def improve(self) -> None:
        """Plans as many people afresh as the effort allows, and then random groups of a size that suits it."""
        costs, effort, everyone = self._costs, self._effort, self._rows.with_graph
        self._polish(self.roster, everyone)
        self._polish_without_graphs(until=0.5 if everyone else 0.97)
        if not everyone:
            return
        total, bound = costs.total(self.roster), 0.0
        affordable = effort.allowed / self._rows.microseconds_each / _ROUNDS_PER_DIVE
        whole = affordable * _SHARE_FOR_EVERYONE >= len(everyone) / 2
        largest = max(2.0, min(len(everyone) / 2, affordable * _SHARE_FOR_A_GROUP))
        known: list[Column] = []
        stale = 0
        while effort.used < 0.97 and total - bound >= costs.step and stale < _STALE_DIVES_EACH * len(everyone):
            size = min(len(everyone), round(self._random.uniform(max(2, largest / 3), largest)))
            people = everyone if whole else sorted(self._random.choice(everyone, size, replace=False).tolist())
            dive = Dive(costs, self._rows, effort, self.roster, people, known)
            until = effort.used + (_SHARE_FOR_EVERYONE if whole else _SHARE_FOR_A_GROUP)
            stale += 1
            if dive.run(min(until, 0.97), total + costs.step / 2):
                if dive.hurried:
                    self._polish(dive.roster, people)
                # An equal roster is taken too: it may have a better neighbour.
                if (new_total := costs.total(dive.roster)) <= total:
                    self.roster, total, stale = dive.roster, new_total, stale if new_total == total else 0
            if len(people) == len(self.roster):
                bound = max(bound, dive.bound)
            if whole:
                known, whole = dive.promising, False
            else:
                largest = max(2, min(len(everyone), largest * (0.9 if dive.hurried else 1.08)))

    def _polish(self, roster: Ints, people: Sequence[int]) -> None:
        """Give each person in turn their best row beside the others'."""
        days = self._costs.days
        for person in people:
            if self._effort.used >= 1:
                return
            costs = self._costs_beside_the_others(roster, person)
            row = self._rows.valid(person, costs)
            if row is not None and costs[days, row].sum() < costs[days, roster[person]].sum():
                roster[person] = row

    def _polish_without_graphs(self, until: float) -> None:
        people = sorted(set(range(len(self.roster))).difference(self._rows.with_graph))
        if not people:
            return
        from melmastoon_adapters.solvers.shifts.exact import PersonModel

        days, effort, gained = self._costs.days, self._effort, True
        while gained:
            gained = False
            for person in people:
                if effort.used >= until:
                    return
                costs, old = self._costs_beside_the_others(self.roster, person), self.roster[person]
                seconds = (until - effort.used) * effort.allowed / 1e6 / len(people)
                row = PersonModel(self._rota, self._rota.staff[person], effort).solve(seconds, costs, old)
                if row is not None and costs[days, row].sum() < costs[days, old].sum() - self._costs.step / 2:
                    self.roster[person], gained = row, True

    def _costs_beside_the_others(self, roster: Ints, person: int) -> Floats:
        self._effort.count(60 + roster.size / 50)
        staffed = self._costs.staffed(np.delete(roster, person, 0))
        costs: Floats = self._costs.own[person] + self._costs.of_one_more(staffed)
        return costs
