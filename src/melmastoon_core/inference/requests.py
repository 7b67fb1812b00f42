"""What RunInference is asked, and what it answers."""

import attrs

from melmastoon_core.access import Actor, Audience
from melmastoon_core.inference.provenance import Provenance, Purpose, Status
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage
from melmastoon_core.prompts.version import PromptVersion

MAX_TIMEOUT_MS = 3_600_000


@attrs.frozen(kw_only=True)
class InferenceRequest:
    actor: Actor
    capability_key: str
    inputs: JsonObject
    timeout_ms: int | None = None
    use_cache: bool = True
    idempotency_key: str | None = None
    ab_key: str | None = None
    """What an A/B test keeps on one arm, such as a guest's id. By default, the tenant."""

    # The rest is set by our own use cases, and never by a caller.
    purpose: Purpose = Purpose.LIVE
    audience: Audience = Audience.STAFF
    request_id: str | None = None
    resumed: bool = False
    """It comes from the queue, and is stored already under `request_id`."""
    pinned_prompt: PromptVersion | None = None
    pinned_step: str | None = None
    """The whole chain, for an eval."""
    pinned_passages: tuple[Passage, ...] | None = None
    """In place of retrieval, for an eval."""


@attrs.frozen(kw_only=True)
class Result:
    """Only a completed result has an output."""

    request_id: str
    status: Status
    provenance: Provenance
    output: JsonObject | None = None
    citations: tuple[Passage, ...] = ()
    review_id: str | None = None
    notices: tuple[str, ...] = ()
    """Why the chain ended at `manual` or `queue`, such as a model that is missing. Only the first answer has them."""
