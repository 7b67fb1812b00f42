from collections.abc import Sequence
from datetime import datetime

import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.clock import Clock
from melmastoon_core.events import Event, event_name
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage
from melmastoon_core.reviews.ports import Inbox, ReviewFilter
from melmastoon_core.reviews.review import Review, ReviewKind, ReviewStatus

SQL = Queries(__file__)


@attrs.frozen
class _Content:
    inputs: JsonObject | None
    draft: JsonObject | None
    output: JsonObject | None
    passages: tuple[Passage, ...]


class SqlReviews:
    def __init__(self, database: Database, events: SqlEvents, clock: Clock) -> None:
        self._database = database
        self._events = events
        self._clock = clock

    def open(self, transaction: Transaction, reviews: Sequence[Review]) -> None:
        transaction.insert(SQL.open, [_row(review) for review in reviews])
        transaction.insert(SQL.add_content, [(each.id, each.tenant_id, _content(each)) for each in reviews])
        self._announce(transaction, "opened", reviews)

    async def close(self, transaction: Transaction, review: Review) -> bool:
        """False if it has ended already, or if a person's decision comes after the deadline."""
        assert review.decided_at is not None
        decided_at = millis(review.decided_at)
        if not await transaction.fetch(
            SQL.close,
            tenant=review.tenant_id,
            id=review.id,
            status=review.status.value,
            decided_at=decided_at,
            review=_record(review),
            now=self._now(),
        ):
            return False
        since = None if review.kind is ReviewKind.PROMOTION else decided_at
        transaction.add(SQL.close_content, id=review.id, content=_content(review), since=since)
        if review.approval_key is not None and review.counts_as_approval:
            transaction.add(SQL.count_approval, tenant=review.tenant_id, key=review.approval_key)
        self._announce(transaction, review.status, [review])
        return True

    async def add(self, review: Review) -> None:
        async with self._database.transaction() as transaction:
            self.open(transaction, [review])

    async def get(self, tenant_id: str, review_id: str) -> Review | None:
        row = await self._database.fetch_one(SQL.get, tenant=tenant_id, id=review_id)
        if row is None:
            return None
        content = attrs.asdict(codec.load(row["content"], _Content), recurse=False) if row["content"] else {}
        return attrs.evolve(codec.load(row["review"], Review), **content)

    async def pending_for(self, tenant_id: str, subject_id: str) -> Review | None:
        row = await self._database.fetch_one(SQL.pending_for, tenant=tenant_id, subject=subject_id, now=self._now())
        return await self.get(tenant_id, row["id"]) if row else None

    async def inbox(self, tenant_id: str, kinds: Sequence[ReviewKind], wanted: ReviewFilter) -> Inbox:
        where = {
            "tenant": tenant_id,
            "status": wanted.status.value,
            "kinds": [kind.value for kind in kinds],
            "key": wanted.capability_key or "",
            "now": self._now(),
        }
        page = SQL.pending if wanted.status is ReviewStatus.PENDING else SQL.ended
        rows = await self._database.fetch(page, limit=wanted.limit, offset=wanted.offset, **where)
        total = (await self._database.fetch(SQL.total, **where))[0][0]
        return Inbox([codec.load(row["review"], Review).without_content() for row in rows], total)

    async def count(self, tenant_id: str, approval_key: str) -> int:
        row = await self._database.fetch_one(SQL.approvals, tenant=tenant_id, key=approval_key)
        return int(row[0]) if row else 0

    async def is_overdue(self, tenant_id: str, review_id: str) -> bool:
        return bool(await self._database.fetch(SQL.is_overdue, tenant=tenant_id, id=review_id, now=self._now()))

    async def overdue(self) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in await self._database.fetch(SQL.overdue, now=self._now())]

    async def remind(self) -> int:
        ids = [row["id"] for row in await self._database.fetch(SQL.to_remind, now=self._now())]
        if ids:
            async with self._database.transaction() as transaction:
                rows = await transaction.fetch(SQL.reminded, ids=ids)
                self._announce(transaction, "expiring", [codec.load(row["review"], Review) for row in rows])
        return len(ids)

    async def tenants_with_content(self) -> list[str]:
        return [row[0] for row in await self._database.fetch(SQL.tenants_with_content)]

    async def erase_content(self, tenant_id: str, ended_before: datetime) -> None:
        erased = True
        while erased:
            async with self._database.transaction() as transaction:
                erased = bool(await transaction.fetch(SQL.erase_content, tenant=tenant_id, before=millis(ended_before)))

    def _now(self) -> int:
        return millis(self._clock.now())

    def _announce(self, transaction: Transaction, fact: str, reviews: Sequence[Review]) -> None:
        if self._events.any_subscriber:
            name = event_name("review", fact)
            payloads = (codec.to_wire(review.without_content()) for review in reviews)
            self._events.add(transaction, [Event(self._clock.new_id(), name, payload) for payload in payloads])


def _row(review: Review) -> tuple[str | int, ...]:
    subject = review.kind.value, review.capability_key, review.subject_id
    times = millis(review.deadline), millis(review.remind_at)
    return review.id, review.tenant_id, *subject, review.status.value, *times, _record(review)


def _record(review: Review) -> str:
    return codec.dump(attrs.evolve(review.without_content(), reason=review.reason))


def _content(review: Review) -> str:
    return codec.dump(_Content(review.inputs, review.draft, review.output, review.passages))
