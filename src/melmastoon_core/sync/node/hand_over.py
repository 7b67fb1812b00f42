"""Held drafts and queued jobs have one owner at a time, so exactly one decision or run ends each."""

import attrs

from melmastoon_core.errors import Conflict, InvalidInput, TooLarge
from melmastoon_core.inference.errors import CloudForbidden
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.inference.run_queued import Queue, Queued
from melmastoon_core.json_values import JsonObject
from melmastoon_core.sync.contract import MAX_BATCH, Inquiry
from melmastoon_core.sync.node.ports import Cloud, Node, Waiting, WaitingRequests
from melmastoon_core.tenant_data import TenantData

# Few, since each may come back with its output.
_ASKED_AT_ONCE = 100


@attrs.define
class HandOver:
    node: Node
    cloud: Cloud
    waiting: WaitingRequests
    tenant_data: TenantData
    # They stay at the desk until a restart, and are not sent again at each sync.
    _refused: set[str] = attrs.field(factory=set, init=False)

    async def __call__(self, candidates: list[Waiting], problems: list[str]) -> tuple[int, int]:
        """Returns how many went up, and how many results came down. The cloud must have the candidates' records."""
        while withdrawn := await self.waiting.withdrawn(MAX_BATCH):
            await self.cloud.inquire(Inquiry(withdrawn=tuple(withdrawn)))
            await self.waiting.forget_withdrawn(withdrawn)
        policy = await self._policy()
        leaving = [each for each in candidates if each.given_up or not self._stays(each, policy)]
        sent = ended = 0
        for start in range(0, len(leaving), _ASKED_AT_ONCE):
            page = {each.request_id: each for each in leaving[start : start + _ASKED_AT_ONCE]}
            news = await self.cloud.inquire(Inquiry(waiting=tuple(page)))
            results, unknown = {result.request_id: result for result in news.ended}, set(news.unknown)
            for request_id, each in page.items():
                if not (each.given_up or await self.waiting.give_up(request_id)):
                    continue
                if request_id in results:
                    ended += await self.waiting.settle(results[request_id])
                elif request_id in unknown:
                    sent += await self._send(each, policy, problems)
        return sent, ended

    async def staying(self) -> list[Waiting]:
        """Those that the node must end by itself."""
        policy = await self._policy()
        return [each for each in await self.waiting.all() if not each.given_up and self._stays(each, policy)]

    async def _send(self, each: Waiting, policy: TenantPolicy, problems: list[str]) -> bool:
        if (handover := await self.waiting.handover(each.request_id)) is None:
            return False
        if not self._stays(each, policy):
            try:
                await self.cloud.hand_over(handover)
            except (TooLarge, InvalidInput, CloudForbidden) as error:
                if not isinstance(error, CloudForbidden):
                    self._refused.add(each.request_id)
                problems.append(f"Request {each.request_id} stays on the node. {error}")
            except Conflict:
                return False  # Another sync of this node was quicker.
            else:
                return True
        await self.waiting.take_back(each.request_id)
        return False

    def _stays(self, each: Waiting, policy: TenantPolicy) -> bool:
        return policy.forbids_cloud(each.capability_key) or each.request_id in self._refused

    async def _policy(self) -> TenantPolicy:
        return TenantPolicy.of(await self.tenant_data.get(self.node.tenant_id, POLICY))


@attrs.frozen
class NodeQueue:
    """The jobs that a node runs by itself: those that will never go up."""

    queue: Queue
    hand_over: HandOver

    async def queued(self) -> list[Queued]:
        if not (jobs := await self.queue.queued()):
            return []
        staying = {each.request_id for each in await self.hand_over.staying()}
        return [job for job in jobs if job.tenant_id != self.hand_over.node.tenant_id or job.request_id in staying]

    async def inputs(self, queued: Queued) -> JsonObject | None:
        return await self.queue.inputs(queued)
