"""Plans a day: as many tasks as fit, priority rooms first, with even workloads and little walking."""

import time

from melmastoon_adapters.solvers.effort import Clock, Effort
from melmastoon_adapters.solvers.routes.annealing import anneal
from melmastoon_adapters.solvers.routes.balance import even_out
from melmastoon_adapters.solvers.routes.gaps import fill_gaps
from melmastoon_adapters.solvers.routes.network import RESTOCK, SCALE, Network, Visits
from melmastoon_core.capabilities.housekeeping_route_optimize.reasons import NO_ROOM, obstacle
from melmastoon_core.capabilities.housekeeping_route_optimize.workday import Workday
from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject

DEFAULT_TIME_LIMIT_MS = 700
_TASKS_IN_DEFAULT_TIME = 400
_WORK_SHARE = 0.7
_MOST_OVERRUN_S = 20
_PRIORITY_SLACK = 10 * SCALE
_SHARE_FOR_BALANCE = 0.15
_SHARE_FOR_GAPS = 0.08
_PRIZE_PER_PRIORITY = 8


def solve(job: Job, clock: Clock = time.monotonic) -> JsonObject:
    size = max(1, len(job.inputs["tasks"]) / _TASKS_IN_DEFAULT_TIME)
    seconds = job.inputs.get("timeLimitMs", DEFAULT_TIME_LIMIT_MS * size**2) / 1000
    # The backstop is far out, so that a busy machine answers late rather than differently.
    effort = Effort(seconds * _WORK_SHARE, seconds + min(2 * seconds + 3, _MOST_OVERRUN_S), clock)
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
    urgent, latest = _priority_first(network)
    effort.count(5 * len(network.rounds) * sum(task.priority > 0 for task in network.tasks))
    plan = None
    if all_may_fit and work <= hours:
        solution = anneal(network.data(latest, None, busy), effort, until, patience=0.25)
        plan = None if solution is None else network.plan_of(solution)
    if plan is None:
        plan, latest = _as_many_as_fit(network, urgent, latest, effort, until)
    if network.day.balanced:
        even_out(network, plan, latest, effort)
    return plan


def _as_many_as_fit(
    network: Network, urgent: list[Visits], hurried: list[int], effort: Effort, until: float
) -> tuple[list[Visits], list[int]]:
    """The plan, and the latest starts that it keeps. Priority rooms are done later only if more tasks then fit."""
    levels = sorted({task.priority for task in network.tasks})
    least = 4 * int(network.travel.max()) + SCALE
    prizes = [least * _PRIZE_PER_PRIORITY ** levels.index(task.priority) for task in network.tasks]

    def planned(latest: list[int], start: list[Visits], until: float) -> list[Visits]:
        data = network.data(latest, prizes, None)
        solution = anneal(data, effort, until - _SHARE_FOR_GAPS, network.solution_of(data, start))
        plan = list(start) if solution is None else network.plan_of(solution)
        fill_gaps(network, plan, latest, effort)
        return plan

    def worth(plan: list[Visits]) -> int:
        return sum(prizes[visit] for visits in plan for visit in visits if visit != RESTOCK)

    if hurried == network.latest:
        return planned(hurried, urgent, until), hurried
    plan = planned(hurried, urgent, (effort.used + until) / 2)
    if worth(plan) == sum(prizes):
        return plan, hurried
    eased = _eased(network, hurried, plan)
    fuller = planned(eased, plan, until)
    return (fuller, eased) if worth(fuller) > worth(plan) or eased == hurried else (plan, hurried)


def _eased(network: Network, hurried: list[int], plan: list[Visits]) -> list[int]:
    """Lets a priority room wait for the tasks whose deadlines it made the plan miss, and no longer."""
    left_out = set(range(len(hurried))).difference(*plan)
    minutes = network.service[network.first_task :].tolist()
    eased = list(network.latest)
    for index, latest in enumerate(hurried):
        if latest < eased[index] and index not in left_out:
            missed = [other for other in left_out if network.latest[other] < latest + minutes[index]]
            eased[index] = min(eased[index], latest + sum(minutes[other] + _PRIORITY_SLACK for other in missed))
    return eased


def _priority_first(network: Network) -> tuple[list[Visits], list[int]]:
    """A plan of the priority rooms alone, and latest starts that hold them near their times in it."""
    latest = list(network.latest)
    queues: list[Visits] = [[] for _ in network.rounds]
    urgent = [index for index, task in enumerate(network.tasks) if task.priority]
    for index in sorted(urgent, key=lambda i: (-network.tasks[i].priority, network.earliest[i], latest[i])):
        offers = []
        for turn, queue in zip(network.rounds, queues, strict=True):
            # A room that is free early may still go before a more urgent one that is not.
            at = sum(network.earliest[other] <= network.earliest[index] for other in queue)
            offers += [
                (starts[position], position, queue)
                for position in {at, len(queue)}
                if (starts := network.starts(turn, [*queue[:position], index, *queue[position:]], latest))
            ]
        if offers:
            start, position, queue = min(offers)
            queue.insert(position, index)
            latest[index] = min(latest[index], start + _PRIORITY_SLACK)
    return queues, latest
