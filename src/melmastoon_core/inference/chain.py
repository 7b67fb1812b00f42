"""The fallback chain: each step in turn, under one deadline, until one gives a valid answer."""

import asyncio
import contextlib
from collections.abc import Sequence

import attrs

from melmastoon_core.catalog.rules import Job
from melmastoon_core.catalog.steps import LOCAL, StepKind
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, MelmastoonError, Problem
from melmastoon_core.inference.ask_model import AskModel
from melmastoon_core.inference.binding import EXPLANATION, Binding, Task
from melmastoon_core.inference.errors import (
    BudgetExceeded,
    ChainExhausted,
    CloudForbidden,
    DeadlineExceeded,
    InvalidOutput,
    NoModel,
    StreamBroken,
)
from melmastoon_core.inference.models import AttemptFailed, Failure, Model, ModelRequest, Reply, TextSink
from melmastoon_core.inference.plan import PlannedStep
from melmastoon_core.inference.ports import CapabilityCode
from melmastoon_core.inference.provenance import Attempt
from melmastoon_core.inference.run import Run
from melmastoon_core.json_values import JsonObject

# A model that hangs may use this share of the models' time when another one waits behind it.
_SHARE_BEFORE_ANOTHER_MODEL = 0.6
_MAX_EXPLANATION_S = 10.0
_TRANSIENT = frozenset({Failure.CIRCUIT_OPEN, Failure.CRASHED, Failure.RATE_LIMITED, Failure.TIMEOUT})


@attrs.frozen(kw_only=True)
class Answer:
    """`output` is None when the chain ended at `manual` or `queue`."""

    kind: StepKind
    output: JsonObject | None
    provider: str | None = None
    model: str | None = None
    local: bool = False
    fallback: bool = False
    degraded: bool = False
    """Something failed on the way, so a later request may get a better answer."""


@attrs.frozen
class Chain:
    ask_model: AskModel
    code: CapabilityCode
    clock: Clock

    async def __call__(self, run: Run, task: Task, steps: Sequence[PlannedStep]) -> Answer:
        """A chain with a method needs a Binding as its task."""
        for index, step in enumerate(steps):
            if step.kind in (StepKind.MANUAL, StepKind.QUEUE):
                return Answer(kind=step.kind, output=None, fallback=index > 0)
            later = steps[index + 1 :]
            until = self._time_for(run, step, later) if later else run.deadline
            try:
                if step.kind is StepKind.METHOD:
                    assert isinstance(task, Binding)
                    return await self._run_method(run, task, step, until)
                assert step.model is not None
                output = await self.ask_model(run, step.model, task, until, last=not later)
                if later and isinstance(task, Binding) and task.rules.second_opinion:
                    output = await self._with_second_opinion(run, task, later, output)
                return model_answer(step.model, output, fallback=index > 0)
            except AttemptFailed:
                if run.streamed:
                    break
        raise no_answer(run)

    async def _with_second_opinion(
        self, run: Run, binding: Binding, later: Sequence[PlannedStep], output: JsonObject
    ) -> JsonObject:
        if method := next((step for step in later if step.kind is StepKind.METHOD), None):
            with contextlib.suppress(AttemptFailed, InvalidOutput):
                second = await self._run_method(run, binding, method, run.deadline)
                return binding.accept(run.job, binding.rules.reconcile(run.job, output, second.output or {}))
        return output

    def _time_for(self, run: Run, step: PlannedStep, later: Sequence[PlannedStep]) -> float:
        now = self.clock.monotonic()
        left = run.deadline - now
        methods = (each.name for each in later if each.kind is StepKind.METHOD)
        needed = max((self.code.seconds_needed(run.request.capability_key, name) for name in methods), default=0)
        if needed and step.kind is StepKind.MODEL:
            needed += run.time_limit_s
        left -= min(needed, left * 0.9 if run.time_limit_s else left / 2)
        if step.kind is StepKind.MODEL and any(each.kind is StepKind.MODEL for each in later):
            left *= _SHARE_BEFORE_ANOTHER_MODEL
        return now + left

    async def _run_method(self, run: Run, binding: Binding, step: PlannedStep, until: float) -> Answer:
        # A method that does not apply, such as a model that was never fitted, is no failure to fall back from.
        fallback = any(error.failure is not Failure.NOT_APPLICABLE for _, error in run.failures)
        started = self.clock.monotonic()

        def attempt() -> Attempt:
            latency_ms = round((self.clock.monotonic() - started) * 1000, 1)
            return Attempt(provider=LOCAL, model=step.name, latency_ms=latency_ms)

        try:
            async with asyncio.timeout(until - started):
                draft = await self.code.run_method(binding.capability, step.name, run.job)
            output = result = binding.accept(run.job, draft)
        except AttemptFailed as error:
            raise run.failed(attempt(), error) from None
        except TimeoutError:
            raise run.failed(attempt(), AttemptFailed(Failure.TIMEOUT, "It ran out of time.")) from None
        except InvalidOutput as error:
            raise run.failed(attempt(), AttemptFailed(Failure.INVALID_OUTPUT, error.where)) from None
        except InvalidInput:
            run.failed(attempt(), AttemptFailed(Failure.BAD_REQUEST))
            raise
        run.attempts.append(attempt())
        degraded = fallback
        if step.model is not None:
            # The result stands without its explanation.
            degraded = True
            with contextlib.suppress(AttemptFailed):
                until = min(run.deadline, self.clock.monotonic() + _MAX_EXPLANATION_S)
                output = await self.ask_model(run, step.model, _Explaining(binding, result), until, last=False)
                degraded = fallback
        return Answer(
            kind=step.kind,
            output=output,
            provider=LOCAL,
            model=step.name,
            local=output is result or step.model is None or step.model.local,
            fallback=fallback,
            degraded=degraded,
        )


@attrs.frozen
class _Explaining:
    """A model puts a method's result into words. Nothing else that it writes is used."""

    binding: Binding
    result: JsonObject

    def request(self, job: Job, model: Model) -> ModelRequest:
        return self.binding.explanation_request(job, model, self.result)

    def read(self, job: Job, reply: Reply) -> JsonObject:
        answer = self.binding.parse(reply)
        text = answer.get(EXPLANATION) if isinstance(answer, dict) else None
        if not isinstance(text, str) or not text.strip():
            raise InvalidOutput("There is no explanation.", [Problem(f"output.{EXPLANATION}", "must be text")])
        return self.binding.accept(job, {**self.result, EXPLANATION: text})

    def stream(self, sink: TextSink) -> None:
        return None


def model_answer(model: Model, output: JsonObject, *, fallback: bool) -> Answer:
    return Answer(
        kind=StepKind.MODEL,
        output=output,
        provider=model.provider,
        model=model.id,
        local=model.local,
        fallback=fallback,
        degraded=fallback,
    )


def no_answer(run: Run) -> MelmastoonError:
    """The error that says best why the chain ended empty-handed."""
    key = run.request.capability_key
    if not run.failures:
        return NoModel(f"{key} needs a model, and none of its providers is configured. See `melmastoon doctor`.")
    problems = [Problem(step, f"{error.failure}: {error.detail}".rstrip(": ")) for step, error in run.failures]
    failures = {error.failure for _, error in run.failures}
    if run.streamed:
        return StreamBroken("The answer failed after it had begun. Discard the text so far.", problems)
    if Failure.OVER_BUDGET in failures:
        return BudgetExceeded(f"The month's budget does not cover this request, and {key} has no free step.", problems)
    if failures == {Failure.CLOUD_FORBIDDEN}:
        return CloudForbidden(f"The tenant forbids cloud models for {key}, and it has no local step.", problems)
    if run.failures[-1][1].failure is Failure.TIMEOUT:
        return DeadlineExceeded(f"{key} gave no answer in time. A larger timeoutMs may help.", problems)
    error = ChainExhausted(f"No step of {key} gave a valid answer.", problems)
    error.retriable = any(each.retry or each.failure in _TRANSIENT for _, each in run.failures)
    return error
