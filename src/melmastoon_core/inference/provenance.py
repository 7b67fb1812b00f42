"""The record of where an AI output came from. It holds keyed digests, and never content."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any, Protocol

import attrs

from melmastoon_core.errors import InvalidInput
from melmastoon_core.events import event_name
from melmastoon_core.inference.models import Failure


class Purpose(StrEnum):
    LIVE = "live"
    CHAT = "chat"
    EVAL = "eval"
    LINT = "lint"
    REVIEW = "review"


class Status(StrEnum):
    COMPLETED = "completed"
    PENDING_REVIEW = "pending_review"
    QUEUED = "queued"
    FAILED = "failed"
    REJECTED = "rejected"


@attrs.frozen(kw_only=True)
class Attempt:
    provider: str
    model: str
    error: Failure | None = None
    served_by: str | None = None
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float = 0
    cost_estimated: bool = False
    latency_ms: float = 0


@attrs.frozen(kw_only=True)
class Decision:
    """What a reviewer did with the output of the record `about`."""

    about: str
    by: str | None
    """None when the review expired."""
    outcome: str
    edited: bool = False


@attrs.frozen(kw_only=True)
class Provenance:
    id: str
    tenant_id: str
    request_id: str
    capability_key: str
    status: Status
    purpose: Purpose
    prompt_version_id: str | None = None
    arm: str | None = None
    provider: str | None = None
    model: str | None = None
    local: bool = False
    node: str | None = None
    """The edge node that ran the request by itself."""
    fallback: bool = False
    """An earlier step of the chain was tried, or was barred, before the one that answered."""
    cache_hit: bool = False
    cached_from: str | None = None
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float = 0
    latency_ms: float = 0
    input_hash: str
    output_hash: str | None = None
    attempts: tuple[Attempt, ...] = ()
    review_id: str | None = None
    decision: Decision | None = None
    error_code: str | None = None
    created_at: datetime

    @property
    def event_name(self) -> str:
        return event_name("inference", self.status)


class Digests(Protocol):
    def of(self, tenant_id: str, content: bytes) -> str:
        """Keyed, so that nobody can test a guess at the content, and different for each tenant."""


class ProvenanceMissing(InvalidInput):
    """An AI output was about to be stored without its provenance."""

    code = "MELMASTOON.AI.PROVENANCE_MISSING"


_IDENTIFYING = ("id", "tenantId", "capabilityKey", "inputHash")


def require_provenance(artifact: Any, *, tenant_id: str | None = None) -> None:
    """The persistence guard: call it before storing an AI output.

    `artifact` is an object or a mapping with a `provenance`, which is a Provenance or its JSON form.
    """
    record = artifact.get("provenance") if isinstance(artifact, Mapping) else getattr(artifact, "provenance", None)
    if isinstance(record, Provenance):
        owner = record.tenant_id
    elif isinstance(record, Mapping) and all(record.get(name) for name in _IDENTIFYING):
        owner = record["tenantId"]
    else:
        raise ProvenanceMissing("An AI output cannot be stored without the provenance that came with it.")
    if tenant_id is not None and owner != tenant_id:
        raise ProvenanceMissing("The provenance of this AI output is another tenant's.")
