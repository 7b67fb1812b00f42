"""Finds rows for people, by the quickest means that fits each."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.shifts.arrays import Costs, Floats, Ints
from melmastoon_adapters.solvers.shifts.paths import Graph, Shape
from melmastoon_core.capabilities.staff_shift_optimize.rota import Rota

_MAX_NODES = 20_000_000
_MAX_STATES = 400
_NODES_PER_BATCH = 1_200_000
# Leaves room for a hundred rounds or so of everyone's paths.
_NODES_PER_MICROSECOND = 6


class Rows:
    def __init__(self, rota: Rota, costs: Costs, effort: Effort) -> None:
        self._rota, self._costs, self._effort = rota, costs, effort
        affordable = min(_MAX_NODES, effort.allowed * _NODES_PER_MICROSECOND / len(rota.staff))
        self._shapes = [Shape.of(rota, person, affordable) for person in rota.staff]
        self.with_graph = [
            person
            for person, shape in enumerate(self._shapes)
            if shape.nodes(rota) <= _MAX_NODES and shape.axes(rota)[1] <= _MAX_STATES
        ]
        """The others' graphs would take too much memory."""
        self._batches = lru_cache(4)(self._batch)
        self._graphs = lru_cache(256)(self._graph)

    @property
    def microseconds_each(self) -> float:
        """About what one person's path costs among many."""
        return 100 + sum(self._shapes[each].nodes(self._rota) for each in self.with_graph) / 800 / len(self.with_graph)

    def uncapped(self, people: Sequence[int], costs: Floats) -> dict[int, Ints]:
        """The cheapest row of each who has one, though it may pass a cap. `costs` is in the order of `people`."""
        place = {person: index for index, person in enumerate(people)}
        rows: dict[int, Ints] = {}
        for batch, shape in self._batches(tuple(people)):
            graph = self._graphs(batch, shape)
            self._effort.count(graph.microseconds)
            best, found = graph.cheapest(costs[[place[person] for person in batch]])
            rows.update((person, row) for person, row, exists in zip(batch, best, found, strict=True) if exists)
        return rows

    def valid(self, person: int, costs: Floats, start: Ints | None = None) -> Ints | None:
        """A cheap row that keeps every rule. None does not prove that there is no such row.

        A shift that comes too often is left open on the best of its days alone, and the path is sought again.
        """
        costs = costs.copy()
        row = start
        while True:
            if row is None and (row := self.uncapped([person], costs[None]).get(person)) is None:
                return None
            if not len(excess := self._costs.over_cap(person, row)):
                return row
            for shift in excess:
                days = np.flatnonzero(row == shift)
                # Later days of a run come first, since a late shift can seldom be followed by an earlier one.
                kept = days[np.lexsort((-days, costs[days, shift]))[: self._costs.caps[person, shift]]]
                costs[np.setdiff1d(self._costs.days, kept, assume_unique=True), shift] = np.inf
            row = None

    def _batch(self, people: tuple[int, ...]) -> list[tuple[tuple[int, ...], Shape]]:
        batches: list[tuple[tuple[int, ...], Shape]] = []
        for person in sorted(
            people, key=lambda each: (self._shapes[each].kind, self._shapes[each].unit(self._rota), self._shapes[each])
        ):
            own = self._shapes[person]
            if batches and batches[-1][1].kind == own.kind:
                batch, shape = batches[-1]
                shape = shape.joined(own)
                fits = shape.nodes(self._rota) * (len(batch) + 1) <= _NODES_PER_BATCH
                if fits and shape.axes(self._rota)[1] ** 2 * (len(batch) + 1) <= _MAX_STATES**2:
                    batches[-1] = (*batch, person), shape
                    continue
            batches.append(((person,), own))
        self._effort.count(20 * len(people))
        return batches

    def _graph(self, people: tuple[int, ...], shape: Shape) -> Graph:
        self._effort.count(500)
        return Graph(self._rota, [self._rota.staff[person] for person in people], shape)
