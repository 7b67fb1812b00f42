"""One case: ask through RunInference, and grade the answer."""

import attrs

from melmastoon_core.access import Actor
from melmastoon_core.errors import InvalidInput, MelmastoonError
from melmastoon_core.evals.entrant import Entrant
from melmastoon_core.evals.judge import Judge
from melmastoon_core.evals.report import CaseResult
from melmastoon_core.evals.suite import EvalCase
from melmastoon_core.inference.errors import ChainExhausted
from melmastoon_core.inference.models import Failure, Model
from melmastoon_core.inference.provenance import Purpose
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.inference.run_inference import RunInference

# Any other failure, such as an outage or a spent budget, says nothing about the prompt.
_THE_PROMPTS_FAULT = (
    Failure.INVALID_OUTPUT,
    Failure.TRUNCATED,
    Failure.REFUSED,
    Failure.BLOCKED,
    Failure.CONTEXT_LENGTH,
)


@attrs.frozen
class TryCase:
    run_inference: RunInference
    judge: Judge

    async def __call__(self, actor: Actor, entrant: Entrant, case: EvalCase, judged_by: Model | None) -> CaseResult:
        try:
            result = await self._ask(actor, entrant, case)
        except MelmastoonError as error:
            evidence = isinstance(error, InvalidInput) or _last_failure(error) in _THE_PROMPTS_FAULT
            return CaseResult(passed=False, evidence=evidence and entrant.model is not None, reasons=(str(error),))
        output, record = result.output, result.provenance
        if output is None:
            return CaseResult(passed=False, evidence=False, reasons=("No step gave an answer.",))
        evidence, cost_usd = entrant.model is not None, record.cost_usd
        reasons = [
            f"Failed: {grader}." for grader in case.graders if grader.type != "judge" and not grader.passes(output)
        ]
        if entrant.model is not None and (failure := record.attempts[-1].error):
            # The method's result stood, but the prompt is used for the explanation alone.
            reasons.append(f"The explanation failed: {failure}.")
            evidence = failure in _THE_PROMPTS_FAULT
        for grader in case.graders:
            if grader.type != "judge" or reasons:
                continue
            if judged_by is None:
                evidence, reasons = False, ["There is no model to judge it."]
                continue
            try:
                graded = await self.judge(actor, judged_by, entrant.binding, case, grader, output)
            except MelmastoonError as error:
                evidence, reasons = False, [f"The judge gave no verdict. {error}"]
                continue
            assert graded.output is not None
            cost_usd += graded.provenance.cost_usd
            if not graded.output["pass"]:
                reasons.append(f"The judge: {graded.output['reason']}")
        return CaseResult(
            passed=not reasons,
            evidence=evidence,
            reasons=tuple(reasons),
            output=output,
            cost_usd=cost_usd,
            provenance_id=record.id,
        )

    async def _ask(self, actor: Actor, entrant: Entrant, case: EvalCase) -> Result:
        request = InferenceRequest(
            actor=actor,
            capability_key=entrant.binding.capability.key,
            inputs=case.inputs,
            purpose=Purpose.EVAL,
            pinned_prompt=entrant.binding.prompt,
            pinned_passages=case.passages,
        )
        steps = entrant.pinned_steps()
        for step in steps[:-1]:
            try:
                return await self.run_inference(attrs.evolve(request, pinned_step=step))
            except ChainExhausted as error:
                if _last_failure(error) != Failure.NOT_APPLICABLE:
                    raise
        return await self.run_inference(attrs.evolve(request, pinned_step=steps[-1] if steps else None))


def _last_failure(error: MelmastoonError) -> str | None:
    return error.problems[-1].message.partition(":")[0] if isinstance(error, ChainExhausted) else None
