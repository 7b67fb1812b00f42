"""Fits left-out tasks into a plan's gaps. PyVRP's search overlooks those that need one more restock."""

from collections.abc import Sequence

from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.routes.network import RESTOCK, Network, Round, Visits


def fill_gaps(network: Network, plan: list[Visits], latest: Sequence[int], effort: Effort) -> None:
    left_out = set(range(len(network.tasks))).difference(*plan)
    spare = [
        turn.end - turn.start - _length(network, turn, visits)
        for turn, visits in zip(network.rounds, plan, strict=True)
    ]
    for task in sorted(left_out, key=lambda index: (-network.tasks[index].priority, latest[index], index)):
        offers = []
        for index, (turn, visits) in enumerate(zip(network.rounds, plan, strict=True)):
            if spare[index] < network.service[network.first_task + task] or latest[task] < turn.start:
                continue
            tasks = [visit for visit in visits if visit != RESTOCK]
            effort.count((len(tasks) + 1) * (2 + len(tasks) / 3))
            for at in range(len(tasks) + 1):
                longer = _with_restocks(network, turn, [*tasks[:at], task, *tasks[at:]])
                if network.starts(turn, longer, latest) is not None:
                    left = turn.end - turn.start - _length(network, turn, longer)
                    offers.append((spare[index] - left, index, left, longer))
        if offers:
            _, index, left, longer = min(offers)
            spare[index], plan[index] = left, longer
        if effort.used >= 1:
            return


def _length(network: Network, turn: Round, visits: Visits) -> int:
    path = network.path(turn, visits)
    return int(network.work[path[:-1], path[1:]].sum())


def _with_restocks(network: Network, turn: Round, tasks: Visits) -> Visits:
    visits, load = [], 0
    for task in tasks:
        if turn.restock is not None and load and load + network.loads[task] > turn.capacity:
            visits.append(RESTOCK)
            load = 0
        visits.append(task)
        load += network.loads[task]
    return visits
