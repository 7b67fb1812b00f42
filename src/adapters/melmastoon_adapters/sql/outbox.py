"""What must be sent on, stored in the same commit as its cause and removed once it has arrived."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from melmastoon_adapters.background import wait_for_signal
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.clock import Clock

SQL = Queries(__file__)
_POLL_S = 0.25


class OutboxItem(NamedTuple):
    id: int
    payload: str


class Outbox:
    """A topic is also the name of the lease that its one reader holds."""

    def __init__(self, database: Database, commits: GroupCommit, clock: Clock) -> None:
        self._database = database
        self._commits = commits
        self._clock = clock

    def add(self, transaction: Transaction, topic: str, payloads: Sequence[str]) -> None:
        if payloads:
            now = millis(self._clock.now())
            transaction.insert(SQL.add, [(topic, payload, now) for payload in payloads])
            transaction.signals.add(topic)

    async def waiting(self, topic: str, limit: int, after: int = 0) -> list[OutboxItem]:
        """Oldest first. `after` skips nothing only where the topic's writers take turns, as chat's do."""
        return [
            OutboxItem(*row) for row in await self._database.fetch(SQL.waiting, topic=topic, after=after, limit=limit)
        ]

    async def wait_for_more(self, topic: str) -> None:
        await wait_for_signal(self._database.signal(topic), _POLL_S)

    def remove(self, ids: Sequence[int]) -> "asyncio.Future[None]":
        return self._commits.submit(self._remove, ids)

    async def _remove(self, transaction: Transaction, groups: list[Sequence[int]]) -> list[None]:
        transaction.add(SQL.remove, ids=[each for ids in groups for each in ids])
        return [None] * len(groups)
