"""Plans a day: as many tasks as fit, priority rooms first, with even workloads and little walking."""

import time

from melmastoon_adapters.solvers.effort import Clock, Effort
from melmastoon_adapters.solvers.routes.annealing import anneal
from melmastoon_adapters.solvers.routes.balance import even_out
from melmastoon_adapters.solvers.routes.network import RESTOCK, SCALE, Network, Visits
from melmastoon_core.capabilities.housekeeping_route_optimize.reasons import NO_ROOM, obstacle
from melmastoon_core.capabilities.housekeeping_route_optimize.workday import Workday
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject

DEFAULT_TIME_LIMIT_MS = 700
_WORK_SHARE = 0.7
_PRIORITY_SLACK = 10 * SCALE
_SHARE_FOR_BALANCE = 0.15
_PRIZE_PER_PRIORITY = 8


def solve(job: Job, clock: Clock = time.monotonic) -> JsonObject:
    seconds = job.inputs.get("timeLimitMs", DEFAULT_TIME_LIMIT_MS) / 1000
    # The backstop is far out, so that a busy machine answers late rather than differently.
    effort = Effort(seconds * _WORK_SHARE, 3 * seconds + 3, clock)
    day = Workday.of(job.inputs)
    reasons = {task.id: obstacle(day, task) for task in day.tasks}
    # A hotel's own matrix may make a detour quicker than the direct way, so the search has the last word.
    tasks = [task for task in day.tasks if reasons[task.id] is None or "travel" in job.inputs]
    stops: list[list[JsonObject]] = [[] for _ in day.staff]
    network = Network(day, tasks)
    effort.count(0.3 * len(tasks) ** 2)
    if tasks and network.rounds:
        plan = _search(network, effort, all_may_fit=not any(reasons[task.id] for task in tasks))
        for turn, visits in zip(network.rounds, plan, strict=True):
            starts = network.starts(turn, visits, network.latest) or []
            for visit, before, start in zip(visits, [0, *visits], starts, strict=False):
                if visit != RESTOCK:
                    restock = {"restockBefore": True} if before == RESTOCK else {}
                    stops[turn.person].append({"taskId": tasks[visit].id, "start": start / SCALE, **restock})
                    del reasons[tasks[visit].id]
    return {
        "routes": [{"staffId": person.id, "stops": own} for person, own in zip(day.staff, stops, strict=True)],
        "unassigned": [{"taskId": task, "reason": reason or NO_ROOM} for task, reason in reasons.items()],
    }


def _search(network: Network, effort: Effort, *, all_may_fit: bool) -> list[Visits]:
    until = 1 - _SHARE_FOR_BALANCE if network.day.balanced else 1
    hours = sum(turn.end - turn.start for turn in network.rounds)
    work = int(network.service.sum())
    busy = None
    if network.day.balanced:
        nearest = (network.travel + (network.work == 0) * network.travel.max()).min(0).sum()
        # A little above the mean, or rounds of whole rooms could not stay under it.
        busy = (work + 3 * nearest + work / len(network.tasks) * len(network.rounds) / 3) / max(1, hours)
    latest = _priority_deadlines(network)
    plan = None
    if all_may_fit and work <= hours:
        solution = anneal(network.data(latest, None, busy), effort, until, patience=0.25)
        plan = solution and network.plan_of(solution)
    if plan is None:
        plan, latest = _as_many_as_fit(network, latest, effort, until)
    if network.day.balanced:
        even_out(network, plan, latest, effort)
    return plan


def _as_many_as_fit(
    network: Network, hurried: list[int], effort: Effort, until: float
) -> tuple[list[Visits], list[int]]:
    """The plan, and the latest starts that it keeps. Priority rooms are done later only if more tasks then fit."""
    levels = sorted({task.priority for task in network.tasks})
    least = 4 * int(network.travel.max()) + SCALE
    prizes = [least * _PRIZE_PER_PRIORITY ** levels.index(task.priority) for task in network.tasks]

    def planned(latest: list[int], start: list[Visits], until: float) -> list[Visits]:
        data = network.data(latest, prizes, None)
        solution = anneal(data, effort, until, network.solution_of(data, start))
        return start if solution is None else network.plan_of(solution)

    def worth(plan: list[Visits]) -> int:
        return sum(prizes[visit] for visits in plan for visit in visits if visit != RESTOCK)

    nothing: list[Visits] = [[] for _ in network.rounds]
    if hurried == network.latest:
        return planned(hurried, nothing, until), hurried
    plan = planned(hurried, nothing, (effort.used + until) / 2)
    if worth(plan) == sum(prizes):
        return plan, hurried
    # Those that are in keep their place at the front, unless they stand in the way of a task with a deadline.
    placed = {visit for visits in plan for visit in visits}
    ends = max(turn.end for turn in network.rounds)
    blocked = any(
        i not in placed and network.latest[i] + network.tasks[i].minutes * SCALE < ends for i in range(len(prizes))
    )
    eased = [hurried[index] if index in placed and not blocked else own for index, own in enumerate(network.latest)]
    fuller = planned(eased, plan, until)
    return (fuller, eased) if worth(fuller) > worth(plan) else (plan, hurried)


def _priority_deadlines(network: Network) -> list[int]:
    """Latest starts, brought forward for priority rooms to about when they would start if they were the only work."""
    latest = list(network.latest)
    queues: list[Visits] = [[] for _ in network.rounds]
    urgent = [index for index, task in enumerate(network.tasks) if task.priority]
    for index in sorted(urgent, key=lambda i: (-network.tasks[i].priority, network.earliest[i], latest[i])):
        offers = []
        for turn, queue in zip(network.rounds, queues, strict=True):
            # A room that is free early may still go before a more urgent one that is not.
            at = sum(network.earliest[other] <= network.earliest[index] for other in queue)
            for position in {at, len(queue)}:
                if starts := network.starts(turn, [*queue[:position], index, *queue[position:]], latest):
                    offers.append((starts[position], position, queue))
        if offers:
            start, position, queue = min(offers)
            queue.insert(position, index)
            latest[index] = min(latest[index], start + _PRIORITY_SLACK)
    return latest
