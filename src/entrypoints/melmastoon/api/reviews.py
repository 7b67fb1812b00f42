from typing import Unpack

from melmastoon.api.area import Area
from melmastoon.api.scope import Who
from melmastoon_adapters.codec import from_wire
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.ports import ReviewFilter
from melmastoon_core.reviews.review import Review


class Reviews(Area):
    async def list(
        self,
        *,
        status: str = "pending",
        kind: str | None = None,
        capability: str | None = None,
        limit: int = 50,
        offset: int = 0,
        **who: Unpack[Who],
    ) -> list[Review]:
        """Without their content, the nearest deadline first."""
        wanted = {"status": status, "kind": kind, "capabilityKey": capability, "limit": limit, "offset": offset}
        return (await self.container.read_reviews().inbox(self._scope(**who), from_wire(wanted, ReviewFilter))).items

    async def get(self, review_id: str, **who: Unpack[Who]) -> Review:
        return await self.container.read_reviews().one(self._scope(**who), review_id)

    async def approve(
        self, review_id: str, *, output: JsonObject | None = None, reason: str | None = None, **who: Unpack[Who]
    ) -> Review:
        """An `output` replaces the draft, and must pass the capability's schema and rules."""
        decide = self.container.decide_review()
        return await decide(self._scope(**who), review_id, approve=True, output=output, reason=reason)

    async def reject(self, review_id: str, *, reason: str | None = None, **who: Unpack[Who]) -> Review:
        return await self.container.decide_review()(self._scope(**who), review_id, approve=False, reason=reason)

    async def wait(self, request_id: str, *, tenant: str, timeout_s: float | None = None) -> Result:
        """The request's result once it is completed or rejected. Raises TimedOut after `timeout_s`."""
        return await self.container.await_outcome()(self._actor(tenant), request_id, timeout_s)
