import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.errors import InvalidInput
from melmastoon_core.reviews.decide_review import ExpireReview
from melmastoon_core.reviews.ports import Inbox, ReviewFilter, Reviews
from melmastoon_core.reviews.review import Review, ReviewKind

MAX_PAGE = 200
_MAX_OFFSET = 10**9


@attrs.frozen
class ReadReviews:
    reviews: Reviews
    expire: ExpireReview

    async def inbox(self, scope: Scope, wanted: ReviewFilter) -> Inbox:
        """Of the kinds that the actor may read."""
        scope.require(Role.REVIEWER, Role.AUTHOR)
        if not 1 <= wanted.limit <= MAX_PAGE:
            raise InvalidInput.at("limit", f"must be between 1 and {MAX_PAGE}")
        if not 0 <= wanted.offset <= _MAX_OFFSET:
            raise InvalidInput.at("offset", f"must be between 0 and {_MAX_OFFSET}")
        kinds = [kind for kind in ReviewKind if scope.has(kind.reader) and wanted.kind in (kind, None)]
        return await self.reviews.inbox(scope.owner, kinds, wanted)

    async def one(self, scope: Scope, review_id: str) -> Review:
        scope.require(Role.REVIEWER, Role.AUTHOR)
        review = await self.expire.current(scope.owner, review_id)
        scope.require(review.kind.reader)
        return review
