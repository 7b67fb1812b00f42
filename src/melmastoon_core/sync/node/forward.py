"""The first step of every chain on an edge node."""

import asyncio

import attrs

from melmastoon_core.access import Audience
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput, MelmastoonError, NotFound, RateLimited, TooLarge
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.chain import no_answer
from melmastoon_core.inference.errors import CloudForbidden
from melmastoon_core.inference.models import AttemptFailed, Failure
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.inference.ports import Outcome, Outcomes
from melmastoon_core.inference.provenance import Attempt, Purpose, Status
from melmastoon_core.inference.requests import Result
from melmastoon_core.inference.run import Run
from melmastoon_core.json_values import Json
from melmastoon_core.sync.contract import CloudUnreachable, Forwarded
from melmastoon_core.sync.node.link import Link
from melmastoon_core.sync.node.ports import Cloud, Node, WaitingRequests
from melmastoon_core.tenant_data import TenantData

# Answering these at the node would only get round the cloud's refusal.
_CALLERS_OWN = (InvalidInput, NotFound, Forbidden, TooLarge, RateLimited, Conflict)


@attrs.frozen
class Forward:
    node: Node
    cloud: Cloud
    link: Link
    copies: Outcomes
    """Keeps the cloud's records in chains that never go up, so that the tenant's log has each once."""
    waiting: WaitingRequests
    tenant_data: TenantData
    json: Json
    clock: Clock

    async def __call__(self, run: Run, binding: Binding) -> Result | None:
        request = run.request
        if request.actor.tenant_id != self.node.tenant_id or request.resumed:
            return None
        if request.purpose not in (Purpose.LIVE, Purpose.CHAT):
            return None
        if binding.capability.required_role is not None:
            return None  # The cloud would refuse it: a node's token vouches for no role but its own.
        result = await self._from_the_cloud(run, binding)
        if result is None and request.purpose is Purpose.CHAT:
            # A small model fails its checks more often, and once its text is out no other step may answer the guest.
            run.on_text = None
        return result

    async def _from_the_cloud(self, run: Run, binding: Binding) -> Result | None:
        request, started = run.request, self.clock.monotonic()

        def failed(failure: Failure, detail: str, *, retry: bool = True) -> None:
            latency_ms = round((self.clock.monotonic() - started) * 1000, 1)
            attempt = Attempt(provider="cloud", model="forward", latency_ms=latency_ms)
            run.failed(attempt, AttemptFailed(failure, detail, retry=retry))

        usable = await self.link.is_usable()
        policy = TenantPolicy.of(await self.tenant_data.get(self.node.tenant_id, POLICY))
        if policy.forbids_cloud(request.capability_key):
            failed(Failure.CLOUD_FORBIDDEN, "The tenant's policy keeps this on the node.", retry=False)
            return None
        if not usable:
            failed(Failure.CONNECTION, self.link.reason)
            return None
        try:
            async with asyncio.timeout(run.deadline - self.clock.monotonic()):
                result = await self.cloud.forward(_forwarded(run), run.send)
        except (CloudUnreachable, TimeoutError) as error:
            if isinstance(error, CloudUnreachable):
                self.link.failed(error)
                failed(Failure.CONNECTION, error.detail)
            else:
                failed(Failure.TIMEOUT, "The cloud gave no answer in time.")
            if binding.capability.may_be_held:
                await self.waiting.note_unanswered(run.id)
        except CloudForbidden as error:
            failed(Failure.CLOUD_FORBIDDEN, error.detail, retry=False)
        except MelmastoonError as error:
            if isinstance(error, _CALLERS_OWN) or run.streamed or not binding.steps:
                await self._leave_to_the_cloud(run)
                raise
            failed(Failure.SERVER_ERROR, str(error), retry=error.retriable)
        else:
            return await self._kept(run, binding, result)
        if run.streamed:
            raise no_answer(run)
        return None

    async def _leave_to_the_cloud(self, run: Run) -> None:
        run.recorded = True
        if key := run.request.idempotency_key:
            await self.waiting.free_key(run.request.actor.subject, key, run.id)

    async def _kept(self, run: Run, binding: Binding, result: Result) -> Result:
        completed = result.status is Status.COMPLETED
        run.recorded = True
        await self.copies.record(
            Outcome(
                provenance=result.provenance,
                result=result,
                subject=run.request.actor.subject,
                inputs=self.json.dumps(binding.without_media(run.job.inputs)),
                output=self.json.dumps(result.output) if completed else None,
            )
        )
        return result


def _forwarded(run: Run) -> Forwarded:
    request = run.request
    return Forwarded(
        request_id=run.id,
        subject=request.actor.subject,
        capability_key=request.capability_key,
        inputs=request.inputs,
        timeout_ms=request.timeout_ms,
        use_cache=request.use_cache,
        ab_key=request.ab_key,
        stream=run.on_text is not None,
        chat=request.purpose is Purpose.CHAT,
        for_customer=request.audience is Audience.CUSTOMER,
    )
