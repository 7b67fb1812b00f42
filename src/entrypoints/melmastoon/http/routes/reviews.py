from typing import Literal

from melmastoon.http.routing import Body, Call, Routes
from melmastoon.http.scope import ScopeQuery
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.ports import Inbox, ReviewFilter
from melmastoon_core.reviews.review import Review, ReviewKind, ReviewStatus

routes = Routes("Reviews")


class InboxQuery(ScopeQuery):
    status: ReviewStatus = ReviewStatus.PENDING
    kind: ReviewKind | None = None
    capability_key: str | None = None
    limit: int = 50
    offset: int = 0


class DecisionBody(Body):
    decision: Literal["approve", "reject"]
    output: JsonObject | None = None
    reason: str | None = None


@routes.get("/api/v1/ai/reviews")
async def list_reviews(call: Call, query: InboxQuery) -> Inbox:
    """Reviews without their content, the nearest deadline first."""
    wanted = ReviewFilter(**query.model_dump(exclude={"platform"}))
    return await call.container.read_reviews().inbox(query.scope(call), wanted)


@routes.get("/api/v1/ai/reviews/{reviewId}")
async def get_review(call: Call, review_id: str, query: ScopeQuery) -> Review:
    """A review with what it holds back."""
    return await call.container.read_reviews().one(query.scope(call), review_id)


@routes.post("/api/v1/ai/reviews/{reviewId}/decision")
async def decide_review(call: Call, review_id: str, query: ScopeQuery, body: DecisionBody) -> Review:
    """Approve or reject.

    An `output` replaces the draft, and must pass the capability's schema and rules. A review that has ended gives 409.
    """
    return await call.container.decide_review()(
        query.scope(call), review_id, approve=body.decision == "approve", output=body.output, reason=body.reason
    )
