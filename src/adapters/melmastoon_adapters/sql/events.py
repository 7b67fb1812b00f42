"""Events, kept in the outbox for each named subscription until it has taken them."""

import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

import orjson

from melmastoon_adapters.background import Background, every
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.outbox import Outbox
from melmastoon_adapters.sql.queries import Queries, moment
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.events import Event

log = logging.getLogger(__name__)
SQL = Queries(__file__)
Deliver = Callable[[list[Event]], Awaitable[None]]

_SUBSCRIPTIONS = "subscriptions"
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,59}")
_BATCH = 200
_ABANDONED_AFTER = timedelta(days=7)
_ABANDONED_CHECK_S = 3600


class SqlEvents:
    def __init__(self, database: Database, outbox: Outbox, changes: SqlChanges, background: Background) -> None:
        self._database = database
        self._outbox = outbox
        self._changes = changes
        self._background = background
        self._prefixes: dict[str, str] = {}
        changes.reload_on(_SUBSCRIPTIONS, self._reload)

    @property
    def any_subscriber(self) -> bool:
        return bool(self._prefixes)

    def add(self, transaction: Transaction, events: Sequence[Event]) -> None:
        for name, prefix in self._prefixes.items():
            payloads = [orjson.dumps([e.id, e.name, e.payload]).decode() for e in events if e.name.startswith(prefix)]
            self._outbox.add(transaction, _topic(name), payloads)

    async def subscribe(self, name: str, deliver: Deliver, *, prefix: str = "", batch: int = _BATCH) -> None:
        """From now on, every process keeps the events that start with `prefix`, also while nobody delivers them.

        Of the processes that subscribe under one name, one delivers. A batch that raises is delivered again.
        """
        topic = _topic(name)
        if self._prefixes.get(name) != prefix:
            async with self._database.transaction() as transaction:
                self._changes.bump(transaction, _SUBSCRIPTIONS)
                transaction.add(SQL.subscribe, name=name, prefix=prefix)
            await self._reload()

        async def relay() -> None:
            if items := await self._outbox.waiting(topic, batch):
                await deliver([Event(*orjson.loads(item.payload)) for item in items])
                await self._outbox.remove([item.id for item in items])
            else:
                await self._outbox.wait_for_more(topic)

        self._background.lead(topic, relay)

    async def unsubscribe(self, name: str) -> None:
        """Also drops what it has not taken yet."""
        await self._background.stop(_topic(name))
        async with self._database.transaction() as transaction:
            self._changes.bump(transaction, _SUBSCRIPTIONS)
            transaction.add(SQL.unsubscribe, name=name)
        await self._reload()
        while items := await self._outbox.waiting(_topic(name), 5000):
            await self._outbox.remove([item.id for item in items])

    def end_when_abandoned(self, name: str, clock: Clock) -> None:
        """For a process that is not set up to deliver them. The wait covers a setting that is missing by mistake."""
        check = every(_ABANDONED_CHECK_S, lambda: self.end_if_abandoned(name, clock.now()))
        self._background.keep_running(f"abandoned.{name}", check)

    async def end_if_abandoned(self, name: str, now: datetime) -> None:
        topic = _topic(name)
        row = await self._database.fetch_one(SQL.waiting_since, topic=topic)
        if row and moment(row[0]) < now - _ABANDONED_AFTER and await self._database.hold_lease(topic):
            try:
                log.warning("events.subscription_ended", extra={"subscription": name})
                await self.unsubscribe(name)
            finally:
                await self._database.release_lease(topic)

    async def _reload(self) -> None:
        self._prefixes = dict(map(tuple, await self._database.fetch(SQL.subscriptions)))


def _topic(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidInput.at("name", "must be 1 to 60 lower-case letters, digits, dots, dashes or underscores")
    return f"events.{name}"
