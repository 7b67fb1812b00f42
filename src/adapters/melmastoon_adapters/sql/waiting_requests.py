"""An edge node's held and queued requests, on their way to the cloud and back."""

from collections.abc import Sequence

import attrs
import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.sql import outcomes
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries
from melmastoon_adapters.sql.reviews import SqlReviews
from melmastoon_adapters.sql.sync_progress import COPY_PREFIX
from melmastoon_core.inference.provenance import Status
from melmastoon_core.inference.requests import Result
from melmastoon_core.reviews.ports import REVIEWS
from melmastoon_core.reviews.review import Review, ReviewKind
from melmastoon_core.sync.contract import Handover
from melmastoon_core.sync.node.ports import Waiting

SQL = Queries(__file__)


@attrs.frozen
class SqlWaitingRequests:
    database: Database
    changes: SqlChanges
    reviews: SqlReviews
    copies: outcomes.SqlOutcomes
    tenant_id: str

    async def all(self) -> list[Waiting]:
        return [
            Waiting(
                request_id=row["id"],
                capability_key=row["kind"].partition(" ")[0],
                is_draft=row["status"] == Status.PENDING_REVIEW,
                given_up=bool(row["given_up"]),
            )
            for row in await self.database.fetch(SQL.waiting, tenant=self.tenant_id, copies=f"{COPY_PREFIX}%")
        ]

    async def give_up(self, request_id: str) -> bool:
        where = {"tenant": self.tenant_id, "id": request_id}
        review = await self.reviews.pending_for(self.tenant_id, request_id)
        async with self.database.transaction() as transaction:
            if review is None:
                if [row["status"] for row in await transaction.fetch(SQL.status, **where)] != [Status.QUEUED]:
                    return False
            elif review.kind is ReviewKind.OUTPUT and await transaction.fetch(
                SQL.remove_review, tenant=self.tenant_id, id=review.id
            ):
                transaction.add(SQL.remove_review_content, tenant=self.tenant_id, id=review.id)
            else:
                return False
            transaction.add(SQL.give_up, **where, review=review and codec.dump(review))
        return True

    async def take_back(self, request_id: str) -> None:
        async with self.database.transaction() as transaction:
            rows = await transaction.fetch(SQL.remove_handover, tenant=self.tenant_id, id=request_id)
            self.reviews.open(transaction, [codec.load(row["review"], Review) for row in rows if row["review"]])

    async def handover(self, request_id: str) -> Handover | None:
        if (row := await self.database.fetch_one(SQL.handover, tenant=self.tenant_id, id=request_id)) is None:
            return None
        return Handover(
            request_id=request_id,
            provenance_id=row["provenance_id"],
            subject=row["subject"],
            inputs=row["inputs"] and orjson.loads(row["inputs"]),
            review=row["review"] and codec.load(row["review"], Review),
        )

    async def settle(self, result: Result) -> bool:
        where = {"tenant": self.tenant_id, "id": result.request_id}
        citations = codec.dump(result.citations) if result.citations else None
        async with self.database.transaction() as transaction:
            self.changes.bump(transaction, REVIEWS)
            if not await transaction.fetch(SQL.finish, **where, citations=citations):
                return False
            transaction.add(SQL.remove_handover, **where)
            self.copies.settle(transaction, result.provenance, result.output)
        return True

    async def note_unanswered(self, request_id: str) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(SQL.note_unanswered, tenant=self.tenant_id, id=request_id)

    async def withdrawn(self, limit: int) -> list[str]:
        return [row[0] for row in await self.database.fetch(SQL.withdrawn, tenant=self.tenant_id, limit=limit)]

    async def forget_withdrawn(self, request_ids: Sequence[str]) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(SQL.forget_withdrawn, tenant=self.tenant_id, ids=list(request_ids))

    async def free_key(self, subject: str, idempotency_key: str, request_id: str) -> None:
        claim = {"subject": subject, "key": idempotency_key, "request": request_id}
        async with self.database.transaction() as transaction:
            transaction.add(outcomes.SQL.free_key, tenant=self.tenant_id, **claim)
