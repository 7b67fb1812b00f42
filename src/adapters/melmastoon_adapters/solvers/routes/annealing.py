"""PyVRP's local search under simulated annealing. PyVRP's own loop is set for runs of minutes, and ours are short."""

import math

import pyvrp
from pyvrp import search

from melmastoon_adapters.solvers.effort import Effort

_NEIGHBOURS = 20
_MOST_PERTURBED = 20
_HOT, _COLD = 0.6, 0.05
"""Temperatures, in mean legs."""
_OVERWORK_PENALTY = 2.0
_FORBIDDING = 1e6
_ROUNDS_ASTRAY = 30
_STALE_ROUNDS_PER_TASK = 60


def anneal(
    data: pyvrp.ProblemData, effort: Effort, until: float, start: pyvrp.Solution | None = None, patience: float = 1
) -> pyvrp.Solution | None:
    """The best solution that keeps every hard rule. None if there is none by the time `patience` is used."""
    random = pyvrp.RandomNumberGenerator(seed=1)
    neighbours = search.compute_neighbours(data, search.NeighbourhoodParams(num_neighbours=_NEIGHBOURS))
    perturbation = search.PerturbationManager(search.PerturbationParams(1, _MOST_PERTURBED))
    local = search.LocalSearch(data, random, neighbours, perturbation)
    for operator in search.OPERATORS:
        if operator.supports(data):
            local.add_operator(operator(data))
    effort.count(500 + 0.1 * data.num_clients**2)
    dimensions = data.num_load_dimensions
    # The penalty of a broken rule follows the search, so that about half of what it tries keeps that rule.
    late = heavy = 10.0
    strict = pyvrp.CostEvaluator([_FORBIDDING] * dimensions, _FORBIDDING, _OVERWORK_PENALTY)

    def improved(solution: pyvrp.Solution, costs: pyvrp.CostEvaluator, *, exhaustive: bool = False) -> pyvrp.Solution:
        result = local(solution, costs, exhaustive)
        counts = local.statistics
        effort.count(30 + 0.5 * data.num_clients + 0.04 * counts.num_moves + 1.5 * counts.num_updates)
        return result

    best = start if start is not None and _keeps_the_rules(start) else None
    current = improved(start or pyvrp.Solution(data, []), strict, exhaustive=True)
    walked = sum(route.travel_duration() for route in current.routes())
    leg = walked / max(1, current.num_clients() + current.num_routes())
    candidate, began, stale, astray = current, effort.used, 0, 0
    while True:
        stale += 1
        if _keeps_the_rules(candidate) and (
            best is None or strict.penalised_cost(candidate) < strict.penalised_cost(best)
        ):
            best, stale = candidate, 0
        used = effort.used
        if used >= (patience if best is None else until) or stale > _STALE_ROUNDS_PER_TASK * data.num_clients:
            return best
        costs = pyvrp.CostEvaluator([heavy] * dimensions, late, _OVERWORK_PENALTY)
        candidate = improved(current, costs)
        astray = 0 if _keeps_the_rules(candidate) else astray + 1
        urgent = best is None or astray > _ROUNDS_ASTRAY
        late = _adapted(late, broken=candidate.has_time_warp(), urgent=urgent)
        heavy = _adapted(heavy, broken=candidate.has_excess_load(), urgent=urgent)
        temperature = leg * _HOT * (_COLD / _HOT) ** min(1, (used - began) / max(until - began, 1e-9))
        if costs.penalised_cost(candidate) - costs.penalised_cost(current) <= -temperature * math.log(
            random.rand() + 1e-12
        ):
            current = candidate


def _keeps_the_rules(solution: pyvrp.Solution) -> bool:
    """Distance stands for workload, and too much of it is only a cost."""
    return solution.is_complete() and not solution.has_time_warp() and not solution.has_excess_load()


def _adapted(penalty: float, *, broken: bool, urgent: bool) -> float:
    factor = (1.3 if urgent else 1.04) if broken else 0.97
    return min(max(penalty * factor, 0.05), _FORBIDDING)
