"""One model's turn: bounded retries, one repair, and the cost of every attempt."""

import asyncio
import random
from datetime import timedelta

import attrs

from melmastoon_core.clock import Clock
from melmastoon_core.inference.binding import Task
from melmastoon_core.inference.breaker import Breakers
from melmastoon_core.inference.errors import InvalidOutput
from melmastoon_core.inference.estimates import most_usage, usage_from_text
from melmastoon_core.inference.models import (
    AttemptFailed,
    Failure,
    Message,
    Model,
    ModelRequest,
    Models,
    Reply,
)
from melmastoon_core.inference.policy import BUDGET, POLICY, TenantPolicy
from melmastoon_core.inference.ports import Budgets
from melmastoon_core.inference.provenance import Attempt
from melmastoon_core.inference.run import Run
from melmastoon_core.json_values import JsonObject
from melmastoon_core.tenant_data import TenantData

MAX_RETRIES = 2
_FIRST_WAIT_S = 0.2
# With another step to turn to, a long wait for this one is time that the caller need not spend.
_MAX_WAIT_WITH_FALLBACK_S = 2.0
# A timeout shorter than this says more about the caller's deadline than about the model.
_TELLING_TIMEOUT_S = 5.0
# A caller that chose the deadline must not be able to close the model to other tenants with a few long answers.
_TELLING_CHOSEN_TIMEOUT_S = 30.0
_HOLD_GRACE_S = 10


@attrs.frozen
class AskModel:
    models: Models
    breakers: Breakers
    budgets: Budgets
    tenant_data: TenantData
    clock: Clock

    async def __call__(self, run: Run, model: Model, task: Task, until: float, *, last: bool) -> JsonObject:
        """The model's valid output by the time `until`, or AttemptFailed."""
        if not model.local:
            policy = await self.tenant_data.get(run.job.tenant_id, POLICY)
            if policy and TenantPolicy.of(policy).forbids_cloud(run.request.capability_key):
                raise _barred(run, model, Failure.CLOUD_FORBIDDEN, "The tenant's policy forbids cloud models here.")
        request = task.request(run.job, model)
        retries, repaired = 0, False
        while True:
            try:
                return await self._attempt(run, model, task, request, until)
            except AttemptFailed as error:
                if run.streamed:
                    raise
                if not repaired and (repair := _repair(request, error)):
                    request, repaired = repair, True
                    continue
                wait = error.retry_after_s
                if wait is None:
                    wait = _FIRST_WAIT_S * 2**retries * random.uniform(0.5, 1)
                patience = (until - self.clock.monotonic()) * 0.8
                patience = patience if last else min(patience, _MAX_WAIT_WITH_FALLBACK_S)
                if not error.retry or retries == MAX_RETRIES or wait > patience:
                    raise
                retries += 1
                await asyncio.sleep(wait)

    async def _attempt(self, run: Run, model: Model, task: Task, request: ModelRequest, until: float) -> JsonObject:
        name = model.name
        if not self.breakers.admits(name):
            raise _barred(run, model, Failure.CIRCUIT_OPEN, "It failed repeatedly just now, and is being left alone.")
        if not model.local and (budget := await self.tenant_data.get(run.job.tenant_id, BUDGET)):
            await self._reserve(run, model, request, budget["monthlyUsd"])
        started = self.clock.monotonic()
        if started >= until:
            raise _barred(run, model, Failure.TIMEOUT, "No time was left for it.")
        on_text = task.stream(run.send) if run.on_text is not None else None
        try:
            async with asyncio.timeout(until - started):
                reply = await self.models.provider(model).generate(model, request, on_text)
        except AttemptFailed as error:
            self.breakers.failed(name, error)
            raise run.failed(self._priced(model, request, error.partial, started), error) from None
        except TimeoutError:
            late = AttemptFailed(Failure.TIMEOUT, f"No whole answer within {until - started:.1f} s.")
            if until - started >= (_TELLING_CHOSEN_TIMEOUT_S if run.request.timeout_ms else _TELLING_TIMEOUT_S):
                self.breakers.failed(name, late)
            raise run.failed(self._priced(model, request, Reply(text=""), started), late) from None
        except asyncio.CancelledError:
            run.failed(self._priced(model, request, Reply(text=""), started), AttemptFailed(Failure.CANCELLED))
            raise
        self.breakers.succeeded(name)
        attempt = self._priced(model, request, reply, started)
        job = run.job
        if reply.passages_dropped:
            job = attrs.evolve(job, passages=job.passages[: -reply.passages_dropped])
        try:
            output = task.read(job, reply)
        except InvalidOutput as error:
            raise run.failed(attempt, _Invalid(error, reply)) from None
        except Exception:
            run.failed(attempt, AttemptFailed(Failure.CRASHED))  # Our own bug surfaces, but the call was paid for.
            raise
        run.attempts.append(attempt)
        run.job = job
        return output

    async def _reserve(self, run: Run, model: Model, request: ModelRequest, monthly_usd: float) -> None:
        most = most_usage(request)
        usd = self.models.price_of(model, None, most).of(most)
        # Earlier attempts are settled only when the request ends, so its one hold covers what they really cost.
        held = usd + sum(attempt.cost_usd for attempt in run.attempts)
        run.budget_hold = run.budget_hold or self.clock.new_id()
        until = self.clock.now() + timedelta(seconds=run.deadline - self.clock.monotonic() + _HOLD_GRACE_S)
        if not await self.budgets.reserve(run.job.tenant_id, run.budget_hold, held, monthly_usd, until):
            raise _barred(run, model, Failure.OVER_BUDGET, f"It may cost ${usd:.4f}, more than the budget has left.")

    def _priced(self, model: Model, request: ModelRequest, reply: Reply | None, started: float) -> Attempt:
        latency_ms = round((self.clock.monotonic() - started) * 1000, 1)
        if reply is None:
            return Attempt(provider=model.provider, model=model.id, latency_ms=latency_ms)
        usage = reply.usage or usage_from_text(request, reply.text)
        price = self.models.price_of(model, reply.served_by, usage)
        return Attempt(
            provider=model.provider,
            model=model.id,
            served_by=reply.served_by,
            tokens_in=usage.tokens_in,
            tokens_out=usage.output_tokens,
            cost_usd=price.of(usage),
            cost_estimated=not model.local and (usage.estimated or price.estimated),
            latency_ms=latency_ms,
        )


class _Invalid(AttemptFailed):
    def __init__(self, error: InvalidOutput, reply: Reply) -> None:
        super().__init__(Failure.INVALID_OUTPUT, error.where, partial=reply)
        self.problems = error.problems


def _barred(run: Run, model: Model, failure: Failure, detail: str) -> AttemptFailed:
    return run.failed(Attempt(provider=model.provider, model=model.id), AttemptFailed(failure, detail))


def _repair(request: ModelRequest, error: AttemptFailed) -> ModelRequest | None:
    """The request for a second try, where one can help. A refusal or a block would only be repeated."""
    if request.output_format is None:
        return None
    if isinstance(error, _Invalid) and error.partial is not None:
        faults = "\n".join(f"- {problem}" for problem in error.problems)
        correction = f"That answer has these faults:\n{faults}\nSend the whole corrected JSON object, and nothing else."
        turns = (Message("assistant", error.partial.text or "(nothing)"), Message("user", correction))
        return attrs.evolve(request, messages=(*request.messages, *turns))
    if error.failure is Failure.TRUNCATED:
        return attrs.evolve(request, max_output_tokens=request.max_output_tokens * 2)
    return None
