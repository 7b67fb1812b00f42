"""The linear programme that mixes known rows, a whole person's worth each, to meet the cover."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from ortools.linear_solver import linear_solver_pb2, pywraplp

from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.shifts.arrays import Costs, Floats, Ints
from melmastoon_core.capabilities.staff_shift_optimize.rota import OFF


@attrs.frozen
class Mix:
    cost: float
    shares: Floats
    """Of each column."""
    slot_prices: Floats
    """By day and shift: what one more person there would save."""
    cap_prices: Floats
    """By person and shift."""
    person_prices: Floats


class Master:
    """Rows may pass `maxShifts` here, so long as a person's mix does not: the caps are priced like the cover."""

    def __init__(self, costs: Costs, people: Sequence[int], required: Floats, effort: Effort) -> None:
        self._costs, self._effort = costs, effort
        self.columns: list[tuple[int, Ints]] = []
        self._known: set[tuple[int, bytes]] = set()
        self._variables: list[Any] = []
        self._solver = solver = pywraplp.Solver.CreateSolver("GLOP")
        # Without presolve, each solve goes on from the last basis.
        solver.SetSolverSpecificParametersAsString("use_preprocessing: false use_scaling: false")
        self._objective = solver.Objective()
        self._people = list(people)
        self._asked = np.nonzero(required > 0)
        self._slots: dict[tuple[int, int], Any] = {}
        for day, shift in zip(*(axis.tolist() for axis in self._asked), strict=True):
            # Everyone is charged as one too many, and each who is needed earns that back: so one slack is enough.
            self._slots[day, shift] = self._elastic(
                required[day, shift], solver.infinity(), 1, costs.under[day, shift] + costs.over[day, shift]
            )
        self._objective.SetOffset(-float((required * costs.over).sum()))
        self._whole = {person: solver.Constraint(1, 1) for person in people}
        self._caps: dict[tuple[int, int], Any] = {}
        forbidding = 10 * (costs.under.max() + costs.over.max()) + 100
        for person in people:
            for shift in np.flatnonzero((costs.caps[person] > 0) & (costs.caps[person] < len(costs.days))).tolist():
                self._caps[person, shift] = self._elastic(-solver.infinity(), costs.caps[person, shift], -1, forbidding)
        self._first_column = solver.NumVariables()
        effort.count(300 + 12 * solver.NumConstraints())

    def _elastic(self, low: float, high: float, sign: int, price: float) -> Any:
        constraint = self._solver.Constraint(float(low), float(high))
        slack = self._solver.NumVar(0, self._solver.infinity(), "")
        constraint.SetCoefficient(slack, sign)
        self._objective.SetCoefficient(slack, float(price))
        return constraint

    def add(self, person: int, row: Ints) -> bool:
        """False if the row is known already."""
        if (key := (person, row.tobytes())) in self._known:
            return False
        self._known.add(key)
        costs, shifts = self._costs, row.tolist()
        variable = self._solver.NumVar(0, self._solver.infinity(), "")
        self._objective.SetCoefficient(variable, float((costs.own[person] + costs.over)[costs.days, row].sum()))
        self._whole[person].SetCoefficient(variable, 1)
        for slot in enumerate(shifts):
            if slot in self._slots:
                self._slots[slot].SetCoefficient(variable, 1)
        for shift in set(shifts) - {OFF}:
            if (person, shift) in self._caps:
                self._caps[person, shift].SetCoefficient(variable, shifts.count(shift))
        self.columns.append((person, row))
        self._variables.append(variable)
        self._effort.count(20 + len(shifts))
        return True

    def solve(self) -> Mix | None:
        """None if time runs out, or if GLOP gives up, as it may on weights of very different sizes."""
        self._solver.SetTimeLimit(max(50, round(self._effort.left_s * 1000)))
        status = self._solver.Solve()
        size = len(self.columns) * len(self._costs.days)
        rows = self._solver.NumConstraints()
        self._effort.count(350 + size * 0.17 + self._solver.iterations() * (rows * 0.11 + size * 0.0023))
        if status != pywraplp.Solver.OPTIMAL:
            return None
        response = linear_solver_pb2.MPSolutionResponse()
        self._solver.FillSolutionResponseProto(response)
        slots, people, caps = np.split(np.array(response.dual_value), np.cumsum([len(self._slots), len(self._whole)]))
        slot_prices, cap_prices = -self._costs.over, np.zeros(self._costs.caps.shape)
        slot_prices[self._asked] += slots
        person_prices = np.zeros(len(cap_prices))
        person_prices[self._people] = people
        if self._caps:
            cap_prices[tuple(zip(*self._caps, strict=True))] = caps
        shares = np.array(response.variable_value)[self._first_column :]
        return Mix(response.objective_value, shares, slot_prices, cap_prices, person_prices)
