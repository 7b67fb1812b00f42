"""The review gate of RunInference: it decides whether an output is held, and opens the review."""

import hashlib
from datetime import timedelta
from typing import Protocol

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.clock import Clock
from melmastoon_core.json_values import Json, JsonObject, lookup
from melmastoon_core.reviews.policy import ReviewPolicy
from melmastoon_core.reviews.review import REGISTER_ASSIST, Review, ReviewKind

_MANUAL = ReviewPolicy(key="manual")


class Approvals(Protocol):
    async def count(self, tenant_id: str, approval_key: str) -> int:
        """How many of the tenant's reviews with this key were approved as they stood."""


@attrs.frozen
class OutputGate:
    approvals: Approvals
    json: Json
    clock: Clock

    async def review_for(
        self, capability: Capability, rules: Rules, job: Job, output: JsonObject | None, *, request_id: str, by: str
    ) -> Review | None:
        """The review that must hold `output`, or None if it may leave. No output asks a person to write one."""
        policy = capability.review_policy or _MANUAL
        approval_key = None
        if output is not None:
            if capability.review_policy is None:
                return None
            data = {"inputs": job.inputs, "output": output, "facts": rules.review_facts(job, output)}
            if policy.when is not None and not policy.when.holds(data):
                return None
            if policy.first is not None:
                scope = [capability.key, policy.key, *(lookup(data, path) for path in policy.per)]
                approval_key = hashlib.sha256(self.json.dumps(scope)).hexdigest()
                if await self.approvals.count(job.tenant_id, approval_key) >= policy.first:
                    return None
        now = self.clock.now()
        return Review(
            id=self.clock.new_id(),
            tenant_id=job.tenant_id,
            kind=ReviewKind.REGISTRATION if capability.key == REGISTER_ASSIST else ReviewKind.OUTPUT,
            policy_key=policy.key,
            subject_id=request_id,
            capability_key=capability.key,
            requested_by=by,
            created_at=now,
            deadline=now + timedelta(hours=policy.timeout_hours),
            approval_key=approval_key,
            inputs=job.inputs,
            draft=output,
            passages=job.passages,
            manual=output is None,
        )
