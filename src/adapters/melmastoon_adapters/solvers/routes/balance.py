"""Evens out people's workloads, which PyVRP cannot see: it knows rounds, and a person with a break has several."""

from collections.abc import Iterator, Sequence

import numpy as np

from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.routes.network import RESTOCK, SCALE, Network, Visits, tidied

_UNEVEN = 1 / (30 * SCALE)
"""Being 30 minutes off one's share costs as much as 30 minutes of walking, and it grows with the square."""
_MOST_TRIED = 40

Change = dict[int, Visits]


def even_out(network: Network, plan: list[Visits], latest: Sequence[int], effort: Effort) -> None:
    """Moves and swaps tasks, the busiest person's first, for as long as that pays."""
    balance = _Balance(network, plan, latest, effort)
    changed = True
    while changed:
        changed = False
        for person in np.argsort(-balance.excess(), kind="stable"):
            if effort.used >= 1:
                return
            changed |= balance.relieve(person)


class _Balance:
    def __init__(self, network: Network, plan: list[Visits], latest: Sequence[int], effort: Effort) -> None:
        self._network, self._plan, self._latest, self._effort = network, plan, latest, effort
        self._owners = np.array([turn.person for turn in network.rounds])
        hours = np.bincount(self._owners, [turn.end - turn.start for turn in network.rounds])
        self._shares = hours / max(1, hours.sum())
        self._lay_out()

    def _lay_out(self) -> None:
        """Every leg of the plan, with the place that comes after its end."""
        network, legs = self._network, []
        for index, (turn, visits) in enumerate(zip(network.rounds, self._plan, strict=True)):
            path = [*network.path(turn, visits), turn.base]
            legs += [(index, at, *path[at : at + 3]) for at in range(len(visits) + 1)]
        self._round, self._position, self._origin, self._end, self._next = np.array(legs).T
        self._person = self._owners[self._round]
        restocking = [
            visits.count(RESTOCK) * network.depots[turn.restock or 0][1]
            for turn, visits in zip(network.rounds, self._plan, strict=True)
        ]
        self._workloads = np.bincount(self._person, network.work[self._origin, self._end])
        self._workloads += np.bincount(self._owners, restocking)
        self._effort.count(100 + 1.5 * len(legs))

    def excess(self) -> np.ndarray:
        excess: np.ndarray = self._workloads - self._shares * self._workloads.sum()
        return excess

    def relieve(self, person: int) -> bool:
        for change in self._changes(person):
            self._effort.count(10 + sum(map(len, change.values())))
            rounds = self._network.rounds
            if all(self._network.starts(rounds[i], visits, self._latest) is not None for i, visits in change.items()):
                for index, visits in change.items():
                    self._plan[index] = visits
                self._lay_out()
                return True
        return False

    def _changes(self, person: int) -> Iterator[Change]:
        """Those that would pay, best first. They may break a rule."""
        work, excess = self._network.work, self.excess()
        origin, end, after = self._origin, self._end, self._next
        is_task = end >= self._network.first_task
        mine = np.flatnonzero(is_task & (self._person == person))[:, None]
        before_mine, task, after_mine = origin[mine], end[mine], after[mine]
        held = work[before_mine, task] + work[task, after_mine]

        def cost(for_me: np.ndarray, for_them: np.ndarray) -> np.ndarray:
            uneven = for_me * (2 * excess[person] + for_me) + for_them * (2 * excess[self._person] + for_them)
            return np.where(self._person == person, np.inf, for_me + for_them + _UNEVEN * uneven)

        moves = cost(work[before_mine, after_mine] - held, work[origin, task] + work[task, end] - work[origin, end])
        swaps = cost(
            work[before_mine, end] + work[end, after_mine] - held,
            work[origin, task] + work[task, after] - work[origin, end] - work[end, after],
        )
        costs = np.array([moves, np.where(is_task, swaps, np.inf)])
        self._effort.count(120 + 0.05 * costs.size)
        paying = np.flatnonzero(costs < -SCALE / 10)
        for flat in paying[np.argsort(costs.ravel()[paying], kind="stable")[:_MOST_TRIED]]:
            is_swap, row, leg = np.unravel_index(flat, costs.shape)
            source, at = self._round[mine[row, 0]], self._position[mine[row, 0]]
            target, to = self._round[leg], self._position[leg]
            giving, taking = list(self._plan[source]), list(self._plan[target])
            if is_swap:
                giving[at], taking[to] = taking[to], giving[at]
            else:
                taking.insert(to, giving.pop(at))
            yield {source: tidied(giving), target: taking}
