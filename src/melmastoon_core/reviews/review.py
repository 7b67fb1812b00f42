"""A gate that waits for a person's decision."""

from datetime import datetime
from enum import StrEnum

import attrs

from melmastoon_core.access import Role
from melmastoon_core.errors import Conflict
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage

REGISTER_ASSIST = "internal.capability_register_assist"
"""The capability whose approved output becomes a row of the catalog."""


class ReviewKind(StrEnum):
    OUTPUT = "output"
    PROMOTION = "promotion"
    REGISTRATION = "registration"

    @property
    def reader(self) -> Role:
        return Role.AUTHOR if self is ReviewKind.PROMOTION else self.decider

    @property
    def decider(self) -> Role:
        return Role.REVIEWER if self is ReviewKind.OUTPUT else Role.ADMIN


class ReviewStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"


@attrs.frozen(kw_only=True)
class Review:
    """`inputs`, `draft`, `output`, `passages` and `reason` are content: lists and events leave them out."""

    id: str
    tenant_id: str
    kind: ReviewKind
    policy_key: str
    subject_id: str
    """What waits for the decision: for an output, the request's id."""
    capability_key: str
    requested_by: str
    created_at: datetime
    deadline: datetime
    status: ReviewStatus = ReviewStatus.PENDING
    approval_key: str | None = None
    """What an approval counts towards, under a policy of the first N."""
    inputs: JsonObject | None = None
    draft: JsonObject | None = None
    """The output held back. None for a task that a person fills in."""
    passages: tuple[Passage, ...] = ()
    """What retrieval gave the model."""
    manual: bool = False
    """There is no draft, and an approval must bring the output."""
    output: JsonObject | None = None
    """What the reviewer released in place of the draft."""
    edited: bool = False
    decided_by: str | None = None
    decided_at: datetime | None = None
    reason: str | None = None

    @property
    def remind_at(self) -> datetime:
        return self.deadline - (self.deadline - self.created_at) / 4

    @property
    def counts_as_approval(self) -> bool:
        """A draft that had to be corrected earns the model no trust."""
        return self.status is ReviewStatus.APPROVED and not self.edited

    def without_content(self) -> "Review":
        return attrs.evolve(self, inputs=None, draft=None, output=None, passages=(), reason=None)


class ReviewClosed(Conflict):
    """The review was decided by someone else, or its deadline has passed."""

    code = "MELMASTOON.AI.REVIEW_CLOSED"
