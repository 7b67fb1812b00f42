"""From the results of cases to a verdict."""

import math
from collections.abc import Sequence
from enum import StrEnum

import attrs

from melmastoon_core.json_values import JsonObject

_Z_95 = 1.959964


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"


@attrs.frozen(kw_only=True)
class CaseResult:
    passed: bool
    evidence: bool = True
    """False when the result says nothing about the prompt: a fallback answered, or a model was out of reach."""
    reasons: tuple[str, ...] = ()
    output: JsonObject | None = None
    cost_usd: float = 0
    provenance_id: str | None = None

    def counts(self, *, unknown: bool) -> bool:
        return self.passed if self.evidence else unknown


@attrs.frozen
class CasePair:
    case_id: str
    result: CaseResult
    baseline: CaseResult | None = None


@attrs.frozen
class Difference:
    """The pass rate minus the baseline's over the same cases, with its 95% confidence interval."""

    value: float
    low: float
    high: float
    improved: int
    regressed: int


@attrs.frozen(kw_only=True)
class EvalReport:
    verdict: Verdict
    reason: str
    pass_rate: float
    baseline_pass_rate: float | None
    delta: Difference | None
    without_evidence: int
    cost_usd: float
    """Of the cases that gave an answer. Provenance has every attempt."""


def paired_difference(improved: int, regressed: int, cases: int) -> Difference:
    """Agresti and Min's interval: Wald's with half a case added to each cell, which holds for small suites too."""
    size, net = cases + 2, improved - regressed
    margin = _Z_95 * math.sqrt(improved + regressed + 1 - net**2 / size) / size
    return Difference(net / cases, max(net / size - margin, -1), min(net / size + margin, 1), improved, regressed)


def report(pairs: Sequence[CasePair], pass_threshold: float, *, has_model: bool) -> EvalReport:
    results = [pair.result for pair in pairs]
    baselines = [pair.baseline for pair in pairs if pair.baseline is not None]
    known = [(a.passed, b.passed) for a, b in zip(results, baselines, strict=False) if a.evidence and b.evidence]
    unknown = [pair for pair in pairs if not (pair.result.evidence and (pair.baseline or pair.result).evidence)]

    def shortfall(*, lucky: bool) -> str | None:
        passed = sum(each.counts(unknown=lucky) for each in results)
        before = sum(each.counts(unknown=not lucky) for each in baselines)
        if passed < before:
            return f"It passes {passed} of {len(pairs)} cases, and the baseline passes {before}."
        if passed / len(pairs) < pass_threshold:
            return f"It passes {passed} of {len(pairs)} cases, and the suite asks for {pass_threshold:.0%}."
        return None

    # A verdict stands only if it would whichever way the cases without evidence had gone.
    if not has_model:
        verdict, reason = Verdict.INCONCLUSIVE, "No language model serves it here, so the prompt was never used."
    elif fault := shortfall(lucky=True):
        verdict, reason = Verdict.FAILED, fault
    elif shortfall(lucky=False):
        verdict, reason = Verdict.INCONCLUSIVE, f"{len(unknown)} of {len(pairs)} cases gave no evidence. Run it again."
    else:
        verdict, reason = Verdict.PASSED, "It passes" + (", and is no worse than the baseline." if baselines else ".")
    return EvalReport(
        verdict=verdict,
        reason=reason,
        pass_rate=sum(each.passed for each in results) / len(results),
        baseline_pass_rate=sum(each.passed for each in baselines) / len(baselines) if baselines else None,
        delta=paired_difference(known.count((True, False)), known.count((False, True)), len(known)) if known else None,
        without_evidence=len(unknown),
        cost_usd=round(sum(each.cost_usd for each in (*results, *baselines)), 9),
    )
