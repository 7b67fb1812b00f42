"""Requests that ended at a `queue` step are run again until an earlier step can serve them."""

from datetime import datetime, timedelta
from typing import Protocol

import attrs

from melmastoon_core.access import Actor
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, MelmastoonError, NotFound, Unavailable
from melmastoon_core.inference.errors import DeadlineExceeded
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.inference.recorder import Recorder
from melmastoon_core.inference.requests import InferenceRequest
from melmastoon_core.inference.run_inference import RunInference
from melmastoon_core.json_values import JsonObject
from melmastoon_core.tenant_data import TenantData

_FIRST_PAUSE = timedelta(seconds=30)
_LONGEST_PAUSE = timedelta(hours=1)


@attrs.frozen(kw_only=True)
class Queued:
    tenant_id: str
    request_id: str
    subject: str
    capability_key: str
    created_at: datetime


class Queue(Protocol):
    async def queued(self) -> list[Queued]:
        """Oldest first."""

    async def inputs(self, queued: Queued) -> JsonObject | None:
        """None if it is no longer queued."""


@attrs.define
class RunQueued:
    queue: Queue
    run_inference: RunInference
    recorder: Recorder
    tenant_data: TenantData
    clock: Clock
    # In memory, so that a restart with new settings tries everything at once.
    _not_before: dict[str, datetime] = attrs.field(factory=dict, init=False)

    async def __call__(self) -> None:
        waiting = await self.queue.queued()
        self._not_before = {q.request_id: self._not_before.get(q.request_id, q.created_at) for q in waiting}
        for queued in waiting:
            if self._not_before[queued.request_id] <= self.clock.now():
                await self._run(queued)

    async def _run(self, queued: Queued) -> None:
        if (inputs := await self.queue.inputs(queued)) is None:
            return
        age = self.clock.now() - queued.created_at
        self._not_before[queued.request_id] = self.clock.now() + min(max(age, _FIRST_PAUSE), _LONGEST_PAUSE)
        request = InferenceRequest(
            actor=Actor(queued.tenant_id, queued.subject, frozenset()),
            capability_key=queued.capability_key,
            inputs=inputs,
            use_cache=False,
            request_id=queued.request_id,
            resumed=True,
        )
        try:
            await self.run_inference(request)
        except (InvalidInput, NotFound) as error:
            await self.recorder.abandon(request, error.code)
        except MelmastoonError as error:
            if type(error) is Unavailable:
                raise
            policy = TenantPolicy.of(await self.tenant_data.get(queued.tenant_id, POLICY))
            if age > timedelta(days=policy.retention_days):
                await self.recorder.abandon(request, DeadlineExceeded.code)
