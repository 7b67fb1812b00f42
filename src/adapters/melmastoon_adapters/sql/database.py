"""What the two drivers have in common. Stores see only this."""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, NamedTuple

from melmastoon_adapters.sql.queries import Query
from melmastoon_core.errors import Conflict, InvalidInput
from melmastoon_core.json_values import is_storable

Row = Any
"""Read by column name or position, or unpacked."""

_PING = Query("ping", "SELECT 1")


class Duplicate(Conflict):
    """A row with that key exists."""


class Statement(NamedTuple):
    query: Query
    parameters: dict[str, Any] | None = None
    rows: Sequence[tuple[Any, ...]] | None = None
    """With neither parameters nor rows, the query is a script of a migration."""


def statement(query: Query, parameters: dict[str, Any]) -> Statement:
    for name, value in parameters.items():
        if isinstance(value, str) and not is_storable(value):
            raise InvalidInput.at(name, "holds a NUL or half a surrogate pair, which cannot be stored")
    return Statement(query, parameters)


class Transaction(ABC):
    """Writes wait in memory until a read or the commit needs them, so that they reach the database in one trip."""

    def __init__(self) -> None:
        self._waiting: list[Statement] = []
        self._on_commit: list[Callable[[], None]] = []
        self.signals: set[str] = set()
        """Channels to wake after the commit, in every process."""
        self.notes: dict[object, Any] = {}
        """What a store must remember for the length of this transaction."""

    def add(self, query: Query, /, **parameters: Any) -> None:
        self._waiting.append(statement(query, parameters))

    def insert(self, query: Query, rows: Sequence[tuple[Any, ...]]) -> None:
        """Many rows in one statement. Their text must be storable, and no two may conflict with the same row."""
        if rows:
            self._waiting.append(Statement(query, rows=rows))

    def script(self, query: Query) -> None:
        self._waiting.append(Statement(query))

    async def fetch(self, query: Query, /, **parameters: Any) -> list[Row]:
        """Also for a write with RETURNING."""
        return await self._send([*self._taken(), statement(query, parameters)], commit=False)

    def on_commit(self, callback: Callable[[], None]) -> None:
        self._on_commit.append(callback)

    async def commit(self) -> None:
        await self._send(self._taken(), commit=True)
        for callback in self._on_commit:
            callback()

    def _taken(self) -> list[Statement]:
        waiting, self._waiting = self._waiting, []
        return waiting

    @abstractmethod
    async def _send(self, statements: list[Statement], *, commit: bool) -> list[Row]:
        """Run them in order, beginning the transaction if need be, and give the rows of the last."""


class Database(ABC):
    """Driver errors leave as Unavailable, which may pass, or as Duplicate. Any other is a bug, and leaves as it is."""

    column_types: dict[str, str]
    """What a migration's `{serial}` and `{bytes}` stand for."""

    def __init__(self) -> None:
        self._signals: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def fetch(self, query: Query, /, **parameters: Any) -> list[Row]:
        """Reads what is committed, without waiting for a writer."""
        return await self._read(statement(query, parameters))

    async def fetch_one(self, query: Query, /, **parameters: Any) -> Row | None:
        rows = await self.fetch(query, **parameters)
        return rows[0] if rows else None

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commits when the block ends, unless it raises.

        SQLite runs one at a time and PostgreSQL runs them side by side, so decide races with a conditional write.
        Inside, never open another, and never await a model or a broker.
        """
        async with self._begin() as transaction:
            yield transaction
            await transaction.commit()
        for channel in transaction.signals:
            self._signals[channel].set()

    async def is_ready(self) -> bool:
        return bool(await self.fetch(_PING))

    async def scrub(self) -> None:  # noqa: B027
        """Clear deleted content out of the store's files, where those are ours to look after."""

    def signal(self, channel: str) -> asyncio.Event:
        """A hint that there is work. Another process's signal can be missed, so a waiter also polls."""
        return self._signals[channel]

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def lock_for_migration(self, transaction: Transaction) -> None:
        """Make other processes wait until this transaction ends."""

    @abstractmethod
    async def hold_lease(self, name: str) -> bool:
        """Take the lease or confirm it. It ends with the process, however that dies."""

    @abstractmethod
    async def release_lease(self, name: str) -> None: ...

    @abstractmethod
    async def _read(self, read: Statement) -> list[Row]: ...

    @abstractmethod
    def _begin(self) -> AbstractAsyncContextManager[Transaction]:
        """Rolls back on leaving, if there was no commit."""
