"""What reviews need from the outside, and from the subjects that they hold."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

import attrs

from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.store import CatalogChange
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage
from melmastoon_core.reviews.review import Review, ReviewKind, ReviewStatus

REVIEWS = "reviews"
"""The subject of change for decisions."""


@attrs.frozen(kw_only=True)
class Settlement:
    """Everything that the end of a review stores, in one commit."""

    review: Review
    provenance: Provenance | None = None
    """The record of the decision, for a request that waited."""
    output: JsonObject | None = None
    citations: tuple[Passage, ...] = ()
    change: CatalogChange | None = None


class Held(Protocol):
    """One kind of thing that waits behind a gate."""

    async def approved(self, scope: Scope, review: Review, edit: JsonObject | None) -> Settlement:
        """Raises if it may not pass as it is, and the review then stays open."""

    async def refused(self, review: Review) -> Settlement: ...


@attrs.frozen(kw_only=True)
class ReviewFilter:
    status: ReviewStatus = ReviewStatus.PENDING
    kind: ReviewKind | None = None
    capability_key: str | None = None
    limit: int = 50
    offset: int = 0


@attrs.frozen
class Inbox:
    items: list[Review]
    """Without their content. Pending ones come by deadline, the others latest first."""
    total: int


class Reviews(Protocol):
    async def add(self, review: Review) -> None: ...

    async def get(self, tenant_id: str, review_id: str) -> Review | None: ...

    async def pending_for(self, tenant_id: str, subject_id: str) -> Review | None: ...

    async def inbox(self, tenant_id: str, kinds: Sequence[ReviewKind], wanted: ReviewFilter) -> Inbox:
        """A review past its deadline is not listed as pending."""

    async def is_overdue(self, tenant_id: str, review_id: str) -> bool: ...

    async def overdue(self) -> list[tuple[str, str]]:
        """The tenant and id of some reviews that are pending past their deadline."""

    async def remind(self) -> int:
        """Announce, once each, some reviews whose deadline is near. Returns how many."""


class Erasable(Protocol):
    async def tenants_with_content(self) -> list[str]: ...

    async def erase_content(self, tenant_id: str, ended_before: datetime) -> None:
        """Inputs and outputs go. The record of who decided what and why, or of what passed, stays."""


class Decisions(Protocol):
    async def commit(self, settlement: Settlement) -> bool:
        """False, and nothing is stored, if the review has ended or a person's decision comes after the deadline."""
