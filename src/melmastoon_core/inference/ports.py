"""What inference needs from the outside, apart from models."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Protocol

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.review import Review

Validator = Callable[[Any], list[Problem]]
Template = Callable[[JsonObject], str]


class Compiler(Protocol):
    def validator(self, schema: JsonObject) -> Validator:
        """For JSON Schema 2020-12. Raises InvalidInput for a faulty schema, and never fetches a `$ref`."""

    def template(self, source: str) -> Template:
        """For Mustache. Text goes in unchanged, and any other value as JSON. Raises InvalidInput for bad syntax."""


class CapabilityCode(Protocol):
    """The rules and local methods that capabilities bring. A row in the catalog can name code, never supply it."""

    def rules(self, capability: Capability) -> Rules: ...

    async def run_method(self, capability: Capability, method: str, job: Job) -> JsonObject:
        """Slow methods run off the event loop, and stop when this is cancelled.

        Raises AttemptFailed to let the chain go on, or InvalidInput where no step could do better.
        """

    def seconds_needed(self, capability_key: str, method: str) -> float:
        """How much of the deadline the steps before this method must leave for it."""


@attrs.frozen(kw_only=True)
class Outcome:
    """Everything that the end of a request stores, in one commit."""

    provenance: Provenance
    result: Result | None = None
    """None for an eval, whose output belongs to its run and may not be read through the request."""
    replaces: bool = False
    """The request was queued, and this is how it ended."""
    subject: str = ""
    inputs: bytes | None = None
    output: bytes | None = None
    """The released output or the held draft, as JSON."""
    review: Review | None = None
    budget_hold: str | None = None
    idempotency_key: str | None = None
    """Given when the request failed, to free the key for another try."""


class Outcomes(Protocol):
    async def record(self, outcome: Outcome) -> None:
        """Commit it together with its event, even if the caller is cancelled meanwhile."""

    async def result(self, tenant_id: str, request_id: str) -> Result | None:
        """As it stands now. A draft is never part of it."""

    async def provenance(self, tenant_id: str, provenance_id: str) -> Provenance | None: ...


class Budgets(Protocol):
    async def reserve(self, tenant_id: str, hold_id: str, usd: float, monthly_usd: float, until: datetime) -> bool:
        """Make or resize a hold if spent plus held still fits the month's budget, atomically across instances.

        An Outcome settles it. A hold that nobody settles lapses at `until`.
        """

    async def standing(self, tenant_id: str) -> tuple[float, float]:
        """Spent this month, and held."""


@attrs.frozen(kw_only=True)
class Claim:
    tenant_id: str
    subject: str
    key: str
    body_digest: str
    request_id: str
    running_until: datetime


class IdempotencyKeys(Protocol):
    async def claim(self, claim: Claim) -> Claim:
        """The claim that stands: this one, unless an earlier one of the last 24 hours has a result or still runs."""
