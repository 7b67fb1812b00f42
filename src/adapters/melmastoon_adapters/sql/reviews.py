from collections.abc import Sequence

import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.clock import Clock
from melmastoon_core.events import Event, event_name
from melmastoon_core.reviews.review import Review

SQL = Queries(__file__)


class SqlReviews:
    def __init__(self, database: Database, events: SqlEvents, clock: Clock) -> None:
        self._database = database
        self._events = events
        self._clock = clock

    def open(self, transaction: Transaction, reviews: Sequence[Review]) -> None:
        rows = [(r.id, r.tenant_id, r.status.value, r.approval_key, millis(r.deadline), codec.dump(r)) for r in reviews]
        transaction.insert(SQL.open, rows)
        self._events.add(transaction, [self._event("opened", review) for review in reviews])

    async def get(self, tenant_id: str, review_id: str) -> Review | None:
        row = await self._database.fetch_one(SQL.get, tenant=tenant_id, id=review_id)
        return codec.load(row["review"], Review) if row else None

    async def count(self, tenant_id: str, approval_key: str) -> int:
        return int((await self._database.fetch(SQL.approvals, tenant=tenant_id, key=approval_key))[0][0])

    def _event(self, fact: str, review: Review) -> Event:
        payload = codec.to_wire(attrs.evolve(review, inputs=None, draft=None, reason=None))
        return Event(self._clock.new_id(), event_name("review", fact), payload)
