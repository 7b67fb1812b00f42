"""A row of the catalog."""

from enum import StrEnum

import attrs

from melmastoon_core.access import PLATFORM, Role
from melmastoon_core.catalog.steps import Step, StepKind
from melmastoon_core.errors import NotFound
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.policy import ReviewPolicy

_WAITING = (StepKind.MANUAL, StepKind.QUEUE)


class CostClass(StrEnum):
    LOW = "L"
    MEDIUM = "M"
    HIGH = "H"


@attrs.frozen(kw_only=True)
class CachePolicy:
    ttl_seconds: int = 3600
    """0 switches the cache off."""


@attrs.frozen(kw_only=True)
class Retrieval:
    """Search these namespaces with the text at `query`, a path within the inputs."""

    namespaces: tuple[str, ...]
    query: str
    limit: int = 6


@attrs.frozen(kw_only=True)
class Capability:
    """Its prompt and its two schemas are versioned together, and found at request time through `prompt_id`."""

    key: str
    tenant_id: str = PLATFORM
    display_name: str
    bounded_context: str = "General"
    prompt_id: str
    primary_model: str
    edge_model: str | None = None
    fallback_chain: tuple[str, ...] = ()
    review_policy: ReviewPolicy | None = None
    latency_target_ms: int = 3000
    """The p95 goal, which is measured and shown. It ends no request."""
    cost_class: CostClass = CostClass.MEDIUM
    eval_suite_id: str | None = None
    cache_policy: CachePolicy = CachePolicy()
    timeout_ms: int = 30_000
    max_output_tokens: int = 2048
    stream_field: str | None = None
    retrieval: Retrieval | None = None
    example: JsonObject | None = None
    required_role: Role | None = None
    """What a caller needs in order to run it, besides the role caller."""

    def chain(self) -> tuple[Step, ...]:
        return tuple(Step.parse(text) for text in (self.primary_model, *self.fallback_chain) if text != "none")

    @property
    def may_be_held(self) -> bool:
        return self.review_policy is not None or any(step.kind in _WAITING for step in self.chain())


class CapabilityNotFound(NotFound):
    """The tenant's catalog has no capability with that key."""

    code = "MELMASTOON.AI.CAPABILITY_NOT_FOUND"
