"""The start and the end that every request shares, whichever way it came in."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta

import attrs

from melmastoon_core.access import checked_name
from melmastoon_core.catalog.rules import Job
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, MelmastoonError
from melmastoon_core.inference.chain import Answer
from melmastoon_core.inference.errors import Cancelled, IdempotencyConflict, RequestInProgress
from melmastoon_core.inference.models import Failure, TextSink
from melmastoon_core.inference.ports import Claim, IdempotencyKeys, Outcome, Outcomes
from melmastoon_core.inference.provenance import Digests, Provenance, Purpose, Status
from melmastoon_core.inference.requests import MAX_TIMEOUT_MS, InferenceRequest, Result
from melmastoon_core.inference.run import Run
from melmastoon_core.json_values import Json, JsonObject
from melmastoon_core.knowledge.values import Passage
from melmastoon_core.reviews.review import Review

_CLAIM_GRACE_S = 10
_TWIN_POLL_S = 0.05
_NOT_RUN = (Failure.UNAVAILABLE, Failure.CIRCUIT_OPEN, Failure.CLOUD_FORBIDDEN, Failure.OVER_BUDGET)
# An eval's output belongs to its run, and a linted prompt may hold the very secret that it is refused for.
_NOT_KEPT = (Purpose.EVAL, Purpose.LINT)


@attrs.frozen
class Recorder:
    outcomes: Outcomes
    keys: IdempotencyKeys
    digests: Digests
    json: Json
    clock: Clock
    node: str | None = None

    def begin(self, request: InferenceRequest, default_timeout_ms: float, on_text: TextSink | None) -> Run:
        if request.timeout_ms is not None and not 0 < request.timeout_ms <= MAX_TIMEOUT_MS:
            raise InvalidInput.at("timeoutMs", f"must be between 1 and {MAX_TIMEOUT_MS}")
        tenant_id = request.actor.tenant_id
        inputs_json = self.json.dumps(request.inputs)
        started = self.clock.monotonic()
        return Run(
            id=request.request_id or self.clock.new_id(),
            request=request,
            job=Job(tenant_id=tenant_id, inputs=request.inputs, now=self.clock.now()),
            inputs_json=inputs_json,
            input_hash=self.digests.of(tenant_id, inputs_json),
            started=started,
            deadline=started + (request.timeout_ms or min(default_timeout_ms, MAX_TIMEOUT_MS)) / 1000,
            on_text=on_text,
        )

    async def once(self, run: Run, work: Callable[[], Awaitable[Result]]) -> Result:
        """Do the work, unless its idempotency key has a result already. However it fails, the failure is recorded."""
        if run.request.idempotency_key is not None and (earlier := await self._claim(run, run.request.idempotency_key)):
            return earlier
        try:
            return await work()
        except MelmastoonError as error:
            error.request_id = run.id
            await self._fail(run, error.code)
            raise
        except asyncio.CancelledError:
            await self._fail(run, Cancelled.code)
            raise
        except Exception:
            await self._fail(run, MelmastoonError.code)
            raise

    async def end(
        self,
        run: Run,
        status: Status,
        answer: Answer,
        *,
        inputs: JsonObject,
        citations: tuple[Passage, ...] = (),
        review: Review | None = None,
        cached_from: str | None = None,
    ) -> Result:
        """Commit the outcome, and only then hand out the result. `inputs` is what may be kept of them."""
        output_json = None if answer.output is None else self.json.dumps(answer.output)
        review_id = None if review is None else review.id
        provenance = self._provenance(run, status, answer, output_json, review_id, cached_from)
        result = Result(
            request_id=run.id,
            status=status,
            provenance=provenance,
            output=answer.output if status is Status.COMPLETED else None,
            citations=citations,
            review_id=review_id,
        )
        outcome = Outcome(
            provenance=provenance,
            replaces=run.request.resumed,
            result=None if run.request.purpose in _NOT_KEPT else result,
            subject=run.request.actor.subject,
            inputs=run.inputs_json if inputs is run.job.inputs else self.json.dumps(inputs),
            output=output_json,
            review=review,
            budget_hold=run.budget_hold,
        )
        run.recorded = True
        await self.outcomes.record(outcome)
        if status is Status.COMPLETED:
            return result
        failures = run.failures if answer.output is None else ()
        notices = tuple(f"{step}: {error.detail or error.failure}" for step, error in failures)
        return attrs.evolve(result, citations=(), notices=notices)

    async def abandon(self, request: InferenceRequest, code: str) -> None:
        """End a queued request as failed."""
        await self._fail(self.begin(request, 1, None), code, final=True)

    async def _fail(self, run: Run, code: str, *, final: bool = False) -> None:
        # A look at the queue that found nothing able to serve it is no failure, and no model saw the request.
        if run.recorded or (run.request.resumed and not final and all(a.error in _NOT_RUN for a in run.attempts)):
            return
        provenance = self._provenance(run, Status.FAILED, None, None, None, None, code)
        # A use case that chose the request's id may try again under it, so that id stays free.
        keep = final or (run.request.request_id is None and run.request.purpose not in _NOT_KEPT)
        await self.outcomes.record(
            Outcome(
                provenance=provenance,
                result=Result(request_id=run.id, status=Status.FAILED, provenance=provenance) if keep else None,
                replaces=final,
                subject=run.request.actor.subject,
                budget_hold=run.budget_hold,
                idempotency_key=run.request.idempotency_key,
            )
        )

    async def _claim(self, run: Run, key: str) -> Result | None:
        actor = run.request.actor
        body = self.json.dumps([run.request.capability_key, run.request.ab_key, run.input_hash])
        claim = Claim(
            tenant_id=actor.tenant_id,
            subject=actor.subject,
            key=checked_name("Idempotency-Key", key),
            body_digest=self.digests.of(actor.tenant_id, body),
            request_id=run.id,
            running_until=run.job.now + timedelta(seconds=run.deadline - run.started + _CLAIM_GRACE_S),
        )
        while (standing := await self._standing(run, claim)).request_id != run.id:
            if standing.body_digest != claim.body_digest:
                raise IdempotencyConflict("This Idempotency-Key came with another body before. Use a new key.")
            earlier = await self.outcomes.result(actor.tenant_id, standing.request_id)
            if earlier is not None and earlier.status is not Status.FAILED:
                return earlier
            if self.clock.monotonic() + _TWIN_POLL_S >= run.deadline:
                raise RequestInProgress("The first request with this Idempotency-Key is still running.")
            await asyncio.sleep(_TWIN_POLL_S)
        return None

    async def _standing(self, run: Run, claim: Claim) -> Claim:
        try:
            return await self.keys.claim(claim)
        except asyncio.CancelledError:
            await self._fail(run, Cancelled.code)  # The claim is written all the same, and this frees it.
            raise

    def _provenance(
        self,
        run: Run,
        status: Status,
        answer: Answer | None,
        output_json: bytes | None,
        review_id: str | None,
        cached_from: str | None,
        error_code: str | None = None,
    ) -> Provenance:
        tenant_id = run.job.tenant_id
        tokens_in = tokens_out = 0
        cost_usd = 0.0
        for attempt in run.attempts:
            tokens_in += attempt.tokens_in
            tokens_out += attempt.tokens_out
            cost_usd += attempt.cost_usd
        return Provenance(
            id=self.clock.new_id(),
            tenant_id=tenant_id,
            request_id=run.id,
            capability_key=run.request.capability_key,
            status=status,
            purpose=run.request.purpose,
            prompt_version_id=run.prompt_version_id,
            arm=run.arm,
            provider=answer.provider if answer else None,
            model=answer.model if answer else None,
            local=answer.local if answer else False,
            node=self.node,
            fallback=answer.fallback if answer else False,
            cache_hit=cached_from is not None,
            cached_from=cached_from,
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            cost_usd=round(cost_usd, 9),
            latency_ms=round((self.clock.monotonic() - run.started) * 1000, 1),
            input_hash=run.input_hash,
            output_hash=None if output_json is None else self.digests.of(tenant_id, output_json),
            attempts=tuple(run.attempts),
            review_id=review_id,
            error_code=error_code,
            created_at=self.clock.now(),
        )
