"""The one way in which a gate ends, whatever it holds."""

from collections.abc import Mapping

import attrs

from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, NotFound
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.ports import Decisions, Held, Reviews
from melmastoon_core.reviews.review import Review, ReviewClosed, ReviewKind, ReviewStatus

MAX_REASON_CHARS = 2000


@attrs.frozen
class ExpireReview:
    reviews: Reviews
    decisions: Decisions
    held: Mapping[ReviewKind, Held]
    clock: Clock

    async def if_overdue(self, tenant_id: str, review_id: str) -> None:
        """For those who poll: it loads no content before the deadline."""
        if await self.reviews.is_overdue(tenant_id, review_id):
            await self.current(tenant_id, review_id)

    async def current(self, tenant_id: str, review_id: str) -> Review:
        """The review as it stands. Whoever reads one past its deadline ends it, without waiting for the job."""
        review = await self.reviews.get(tenant_id, review_id)
        if review is None:
            raise NotFound("There is no such review. At an edge node, it may have moved to the cloud's inbox.")
        now = self.clock.now()
        if review.status is not ReviewStatus.PENDING or now < review.deadline:
            return review
        expired = attrs.evolve(review, status=ReviewStatus.EXPIRED, decided_at=now)
        settlement = await self.held[review.kind].refused(expired)
        return (
            settlement.review if await self.decisions.commit(settlement) else await self.current(tenant_id, review_id)
        )


@attrs.frozen
class DecideReview:
    expire: ExpireReview
    decisions: Decisions
    held: Mapping[ReviewKind, Held]
    clock: Clock

    async def __call__(
        self,
        scope: Scope,
        review_id: str,
        *,
        approve: bool,
        output: JsonObject | None = None,
        reason: str | None = None,
    ) -> Review:
        """Of two decisions at once, one is stored and the other raises ReviewClosed."""
        scope.require(*dict.fromkeys(kind.decider for kind in ReviewKind))
        if output is not None and not approve:
            raise InvalidInput.at("output", "goes only with an approval")
        if reason is not None and len(reason) > MAX_REASON_CHARS:
            raise InvalidInput.at("reason", f"may have {MAX_REASON_CHARS} characters at most")
        review = await self.expire.current(scope.owner, review_id)
        scope.require(review.kind.decider)
        if review.status is not ReviewStatus.PENDING:
            raise _closed(review)
        decided = attrs.evolve(
            review,
            status=ReviewStatus.APPROVED if approve else ReviewStatus.REJECTED,
            decided_by=scope.actor.subject,
            decided_at=self.clock.now(),
            reason=reason,
        )
        held = self.held[review.kind]
        settlement = await (held.approved(scope, decided, output) if approve else held.refused(decided))
        if not await self.decisions.commit(settlement):
            raise _closed(await self.expire.current(scope.owner, review_id))
        return settlement.review


def _closed(review: Review) -> ReviewClosed:
    if review.decided_by is None:
        return ReviewClosed("This review has passed its deadline, which rejects it.")
    return ReviewClosed(f"This review was {review.status} by {review.decided_by} already.")
