"""One person's hard rules for CP-SAT: slower than a shortest path, but it holds them all and can say which conflict."""

from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

import numpy as np
from ortools.sat.python import cp_model

from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.shifts.arrays import Floats, Ints
from melmastoon_core.capabilities.staff_shift_optimize.rota import OFF, Person, Rota

_MICROSECONDS_PER_DETERMINISTIC_SECOND = 2e6


class PersonModel:
    def __init__(self, rota: Rota, person: Person, effort: Effort, without: Collection[str] = ()) -> None:
        self._effort = effort
        self._model = model = cp_model.CpModel()
        days, shifts = range(len(rota.dates)), range(len(rota.shifts))
        self._on = on = [[model.new_bool_var("") for _ in range(len(shifts) + 1)] for _ in days]
        off = [day[OFF] for day in on]
        working = [~each for each in off]
        for day in on:
            model.add_exactly_one(day)
        if "notFollowedBy" not in without:
            sharing = defaultdict(list)
            for index, shift in enumerate(rota.shifts):
                sharing[shift.not_followed_by].append(index)
            for today, tomorrow in pairwise(on):
                for banned, earlier in sharing.items():
                    model.add_at_most_one([*(today[s] for s in earlier), *(tomorrow[s] for s in sorted(banned))])
        if "daysOff" not in without:
            model.add_bool_and(off[day] for day in sorted(person.days_off))
        for index in shifts:
            if "canWork" not in without and index not in person.can_work:
                model.add_bool_and(~day[index] for day in on)
            if "maxShifts" not in without:
                model.add(sum(day[index] for day in on) <= person.max_shifts[index])
        minutes = sum(day[index] * shift.minutes for day in on for index, shift in enumerate(rota.shifts))
        if "minMinutes" not in without:
            model.add(minutes >= person.min_minutes)
        if "maxMinutes" not in without:
            model.add(minutes <= person.max_minutes)
        if "maxConsecutive" not in without:
            for first in range(len(days) - person.max_consecutive):
                model.add_bool_or(off[first : first + person.max_consecutive + 1])
        for rule, least, inside in (
            ("minConsecutive", person.min_consecutive, working),
            ("minConsecutiveOff", person.min_consecutive_off, off),
        ):
            for first in days[1:] if rule not in without else ():
                for later in inside[first + 1 : first + least]:
                    model.add_bool_or([inside[first - 1], ~inside[first], later])
        if "maxWeekends" not in without:
            worked = [model.new_bool_var("") for _ in rota.weekends]
            for weekend, is_worked in zip(rota.weekends, worked, strict=True):
                model.add_bool_and(off[number] for number in weekend).only_enforce_if(~is_worked)
            model.add(sum(worked) <= person.max_weekends)
        self.impossible = False
        """Whether the last `solve` proved that no row exists."""

    def solve(self, seconds: float, costs: Floats | None = None, hint: Ints | None = None) -> Ints | None:
        """The best row that is found in about `seconds` of work; without costs, the first."""
        if costs is not None:
            weights = np.where(costs < np.inf, costs * 1000, 0).round().astype(np.int64).ravel().tolist()
            self._model.minimize(cp_model.LinearExpr.weighted_sum([each for day in self._on for each in day], weights))
        for day, shift in zip(self._on, () if hint is None else hint, strict=False):
            for each in day:
                self._model.add_hint(each, each is day[shift])
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        solver.parameters.linearization_level = 2
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.max_presolve_iterations = 1
        solver.parameters.max_deterministic_time = seconds * 1e6 / _MICROSECONDS_PER_DETERMINISTIC_SECOND
        solver.parameters.max_time_in_seconds = 1 + 4 * seconds
        status = solver.solve(self._model)
        searched = solver.deterministic_time * _MICROSECONDS_PER_DETERMINISTIC_SECOND
        self._effort.count(2000 + 60 * len(self._on) * len(self._on[0]) + searched)
        self.impossible = status == cp_model.INFEASIBLE
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return None
        return np.array([next((s for s, each in enumerate(day[:OFF]) if solver.value(each)), OFF) for day in self._on])


def conflicting_rules(rota: Rota, person: Person, effort: Effort) -> list[str]:
    """For a person with no valid row: rules that cannot hold together, none of which could be left out of the list."""
    rules = ["notFollowedBy", "minConsecutive", "minConsecutiveOff", "maxWeekends", "maxConsecutive"]
    rules += ["canWork", "maxShifts", "daysOff", "maxMinutes"]
    innocent: list[str] = []
    for rule in rules:
        model = PersonModel(rota, person, effort, without=[*innocent, rule])
        model.solve(0.5)
        if model.impossible:
            innocent.append(rule)
    # Without a least number of minutes, staying at home would keep every rule.
    return ["minMinutes", *(rule for rule in reversed(rules) if rule not in innocent)]
