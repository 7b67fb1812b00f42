"""The requests that a node forwards, hands over, asks after or withdraws."""

import contextlib
from typing import Protocol

import attrs

from melmastoon_core.access import Actor, Audience, Role, checked_name
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, InvalidInput
from melmastoon_core.inference.errors import Cancelled, CloudForbidden
from melmastoon_core.inference.models import TextSink
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.inference.ports import Outcomes
from melmastoon_core.inference.provenance import Provenance, Purpose, Status
from melmastoon_core.inference.recorder import Recorder
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.inference.run_inference import RunInference
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.decide_review import DecideReview
from melmastoon_core.reviews.review import Review, ReviewKind
from melmastoon_core.sync.contract import MAX_BATCH, Forwarded, Handover, Inquiry, News
from melmastoon_core.tenant_data import TenantData

_WAITING = (Status.PENDING_REVIEW, Status.QUEUED)
_MAX_SUBJECT_CHARS = 200


class AdoptedRequests(Protocol):
    async def adopt(self, record: Provenance, subject: str, inputs: JsonObject, review: Review | None) -> None:
        """Into the inbox or the queue. Raises Conflict if the request is here already."""

    async def subject_of(self, tenant_id: str, request_id: str) -> str | None: ...


@attrs.frozen
class ServeRequests:
    run_inference: RunInference
    recorder: Recorder
    decide_review: DecideReview
    outcomes: Outcomes
    adopted: AdoptedRequests
    tenant_data: TenantData
    clock: Clock

    def admit(self, node: Actor) -> None:
        node.require(Role.EDGE)

    async def forwarded(self, node: Actor, asked: Forwarded, on_text: TextSink) -> Result:
        """It runs under the node's id for it, so the same request never has two results here."""
        self.admit(node)
        await self._refuse_if_banned(node, asked.capability_key)
        actor = _acting_for(node, asked.subject)
        if subject := await self.adopted.subject_of(node.tenant_id, checked_name("requestId", asked.request_id)):
            if subject == actor.subject and (earlier := await self.outcomes.result(node.tenant_id, asked.request_id)):
                return earlier
            raise Conflict("Another request has this id.")
        request = InferenceRequest(
            actor=actor,
            capability_key=asked.capability_key,
            inputs=asked.inputs,
            timeout_ms=asked.timeout_ms,
            use_cache=asked.use_cache,
            ab_key=asked.ab_key,
            purpose=Purpose.CHAT if asked.chat else Purpose.LIVE,
            audience=Audience.CUSTOMER if asked.chat or asked.for_customer else Audience.STAFF,
            request_id=asked.request_id,
        )
        return await self.run_inference(request, on_text if asked.stream else None)

    async def take_over(self, node: Actor, handover: Handover) -> None:
        self.admit(node)
        record = await self.outcomes.provenance(node.tenant_id, handover.provenance_id)
        status = Status.PENDING_REVIEW if handover.review else Status.QUEUED
        if not record or (record.node, record.request_id, record.status) != (node.subject, handover.request_id, status):
            raise InvalidInput("The cloud has no record of this request from this node.")
        checked_name("requestId", record.request_id)
        await self._refuse_if_banned(node, record.capability_key)
        subject = _acting_for(node, handover.subject).subject
        review = self._reopened(handover.review, record, subject) if handover.review else None
        await self.adopted.adopt(record, subject, handover.inputs or {}, review)

    async def news(self, node: Actor, inquiry: Inquiry) -> News:
        self.admit(node)
        if len(inquiry.waiting) + len(inquiry.withdrawn) > MAX_BATCH:
            raise InvalidInput(f"An inquiry may name {MAX_BATCH} requests at most.")
        for request_id in inquiry.withdrawn:
            await self._withdraw(node, request_id)
        results = {each: await self.outcomes.result(node.tenant_id, each) for each in inquiry.waiting}
        return News(
            ended=tuple(result for result in results.values() if result and result.status not in _WAITING),
            unknown=tuple(request_id for request_id, result in results.items() if result is None),
        )

    def _reopened(self, review: Review, record: Provenance, subject: str) -> Review:
        """Its time runs anew by our clock, since the node's may be wrong and no reviewer here has seen it yet."""
        now = self.clock.now()
        return Review(
            id=checked_name("reviewId", record.review_id or ""),
            tenant_id=record.tenant_id,
            kind=ReviewKind.OUTPUT,
            policy_key=review.policy_key,
            subject_id=record.request_id,
            capability_key=record.capability_key,
            requested_by=subject,
            created_at=now,
            deadline=now + (review.deadline - review.created_at),
            approval_key=review.approval_key and checked_name("approvalKey", review.approval_key),
            inputs=review.inputs,
            draft=review.draft,
            passages=review.passages,
            manual=review.draft is None,
        )

    async def _withdraw(self, node: Actor, request_id: str) -> None:
        subject = await self.adopted.subject_of(node.tenant_id, request_id)
        result = await self.outcomes.result(node.tenant_id, request_id)
        if result is None or subject is None or not subject.startswith(_acting_for(node, "").subject):
            return
        if result.status is Status.QUEUED:
            key = result.provenance.capability_key
            job = InferenceRequest(actor=node, capability_key=key, inputs={}, request_id=request_id, resumed=True)
            with contextlib.suppress(Conflict):
                await self.recorder.abandon(job, Cancelled.code)
        elif result.status is Status.PENDING_REVIEW and result.review_id:
            scope = Scope(Actor(node.tenant_id, node.subject, frozenset({Role.REVIEWER})))
            reason = "The edge node never got this draft, and answered the request by itself."
            with contextlib.suppress(Conflict):
                await self.decide_review(scope, result.review_id, approve=False, reason=reason)

    async def _refuse_if_banned(self, node: Actor, capability_key: str) -> None:
        """The node knows of a ban only from its next sync on. Until then, nothing that it sends is kept."""
        if TenantPolicy.of(await self.tenant_data.get(node.tenant_id, POLICY)).forbids_cloud(capability_key):
            raise CloudForbidden("The tenant's policy keeps this on the node.")


def _acting_for(node: Actor, subject: str) -> Actor:
    return Actor(node.tenant_id, f"{node.subject}: {subject}"[:_MAX_SUBJECT_CHARS], frozenset({Role.EDGE}))
