import asyncio
import contextlib

from melmastoon_core.access import Actor
from melmastoon_core.changes import Changes
from melmastoon_core.errors import TimedOut
from melmastoon_core.inference.provenance import Status
from melmastoon_core.inference.read_records import ReadRecords
from melmastoon_core.inference.requests import Result
from melmastoon_core.reviews.decide_review import ExpireReview
from melmastoon_core.reviews.ports import REVIEWS

# A decision wakes the waiters. A deadline or the queue does not.
_POLL_S = 2.0


class AwaitOutcome:
    def __init__(self, records: ReadRecords, expire: ExpireReview, changes: Changes) -> None:
        self._records = records
        self._expire = expire
        self._decided = asyncio.Event()
        changes.watch(REVIEWS, self._wake)

    async def __call__(self, actor: Actor, request_id: str, timeout_s: float | None = None) -> Result:
        """The request's result once it no longer waits, whichever process ends it."""
        try:
            async with asyncio.timeout(timeout_s):
                return await self._ended(actor, request_id)
        except TimeoutError:
            raise TimedOut("The request is still waiting.") from None

    async def _ended(self, actor: Actor, request_id: str) -> Result:
        while True:
            decided = self._decided
            result = await self._records.result(actor, request_id)
            if result.status not in (Status.PENDING_REVIEW, Status.QUEUED):
                return result
            if result.review_id is not None:
                await self._expire.if_overdue(actor.tenant_id, result.review_id)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(decided.wait(), _POLL_S)

    def _wake(self) -> None:
        self._decided.set()
        self._decided = asyncio.Event()
