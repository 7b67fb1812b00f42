"""A gate that waits for a person's decision."""

from datetime import datetime
from enum import StrEnum

import attrs

from melmastoon_core.json_values import JsonObject


class ReviewKind(StrEnum):
    OUTPUT = "output"
    PROMOTION = "promotion"
    REGISTRATION = "registration"


class ReviewStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"


@attrs.frozen(kw_only=True)
class Review:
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
    decided_by: str | None = None
    decided_at: datetime | None = None
    reason: str | None = None
