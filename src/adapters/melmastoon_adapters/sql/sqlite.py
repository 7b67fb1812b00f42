"""SQLite in WAL mode with full syncs: one thread writes, and a few read."""

import asyncio
import functools
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import orjson
from filelock import BaseFileLock, FileLock, Timeout

from melmastoon_adapters.sql.database import Database, Duplicate, Row, Statement, Transaction
from melmastoon_adapters.sql.queries import BULK, LIST_PARAMETER, Query
from melmastoon_core.errors import Misconfigured, Unavailable

T = TypeVar("T")

FILE_NAME = "melmastoon.db"
OPEN_LOCK = "open.lock"
_BUSY_TIMEOUT_S = 30
_READERS = 3
_ROWS_PER_STATEMENT = 32
_PASSING_FAULTS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Sqlite(Database):
    column_types = {"serial": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB"}  # noqa: RUF012

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._writer = ThreadPoolExecutor(1, "melmastoon-write")
        self._readers = ThreadPoolExecutor(_READERS, "melmastoon-read")
        self._write_turn = asyncio.Lock()
        self._thread = threading.local()
        self._connections: list[sqlite3.Connection] = []
        self._leases: dict[str, BaseFileLock] = {}

    async def open(self) -> None:
        def prepare() -> None:
            # Switching to WAL ignores the busy timeout, so processes that start together take turns.
            with FileLock(self._folder / OPEN_LOCK, mode=0o600):
                if not (path := self._folder / FILE_NAME).exists():
                    path.touch(0o600)
                self._connection().execute("PRAGMA journal_mode = WAL")

        try:
            await self._on(self._writer, prepare)
        except (OSError, sqlite3.DatabaseError) as error:
            raise Misconfigured(f"{self._folder / FILE_NAME} cannot be opened: {error}") from error

    async def close(self) -> None:
        def finish() -> None:
            self._readers.shutdown()
            for connection in self._connections:
                connection.close()

        await self._on(self._writer, finish)
        self._writer.shutdown()
        for name in list(self._leases):
            await self.release_lease(name)

    async def scrub(self) -> None:
        def rewrite() -> None:
            # secure_delete would miss the copies that a split page leaves behind.
            self._connection().execute("VACUUM")
            [(busy, _, _)] = self._connection().execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if busy:
                raise Unavailable("A long read, such as a backup, keeps deleted content in the journal. Try again.")

        async with self._write_turn:
            await self._on(self._writer, rewrite)

    async def lock_for_migration(self, transaction: Transaction) -> None:
        """BEGIN IMMEDIATE is that lock."""

    async def hold_lease(self, name: str) -> bool:
        if name not in self._leases:
            lock = FileLock(self._folder / f"{name}.lock", mode=0o600, thread_local=False)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return False
            self._leases[name] = lock
        return True

    async def release_lease(self, name: str) -> None:
        if lock := self._leases.pop(name, None):
            lock.release()

    async def _read(self, read: Statement) -> list[Row]:
        return await self._on(self._readers, lambda: _run(self._connection(), read))

    @asynccontextmanager
    async def _begin(self) -> AsyncIterator[Transaction]:
        async with self._write_turn:
            transaction = _Transaction(self)
            try:
                yield transaction
            except BaseException:
                # Not awaited: the thread takes its work in order, so this runs before the next transaction begins.
                self._writer.submit(lambda: self._connection().rollback())
                raise

    async def write(self, statements: list[Statement], *, begin: bool, commit: bool) -> list[Row]:
        def work() -> list[Row]:
            connection, rows = self._connection(), []
            if begin:
                connection.execute("BEGIN IMMEDIATE")
            for each in statements:
                rows = _run(connection, each)
            if commit:
                connection.commit()
            return rows

        return await self._on(self._writer, work)

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._thread, "connection", None)
        if connection is None:
            connection = self._thread.connection = sqlite3.connect(
                self._folder / FILE_NAME,
                timeout=_BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=400,
            )
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA foreign_keys = ON")
            self._connections.append(connection)
        return connection

    async def _on(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, work)
        except sqlite3.IntegrityError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY, sqlite3.SQLITE_CONSTRAINT_UNIQUE):
                raise Duplicate("That exists already.") from error
            raise
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in _PASSING_FAULTS:
                raise Unavailable(f"The database cannot be used now: {error}.") from error
            raise


class _Transaction(Transaction):
    def __init__(self, database: Sqlite) -> None:
        super().__init__()
        self._database = database
        self._begun = False

    async def _send(self, statements: list[Statement], *, commit: bool) -> list[Row]:
        begin, self._begun = not self._begun, True
        return await self._database.write(statements, begin=begin, commit=commit)


def _run(connection: sqlite3.Connection, statement: Statement) -> list[Row]:
    query, parameters, rows = statement
    if parameters is not None:
        sql, lists = _translated(query)
        if lists:
            parameters = {**parameters, **{name: orjson.dumps(list(parameters[name])).decode() for name in lists}}
        return connection.execute(sql, parameters).fetchall()
    if rows is None:
        # executescript would commit first.
        for sql in query.sql.split(";\n"):
            connection.execute(sql)
        return []
    # executemany gives up the GIL at every row, and then waits for the event loop to give it back.
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        part = rows[start : start + _ROWS_PER_STATEMENT]
        connection.execute(_bulk(query, len(part)), tuple(chain.from_iterable(part)))
    return []


@functools.cache
def _translated(query: Query) -> tuple[str, list[Any]]:
    return LIST_PARAMETER.sub(r"IN (SELECT value FROM json_each(:\1))", query.sql), LIST_PARAMETER.findall(query.sql)


@functools.cache
def _bulk(query: Query, count: int) -> str:
    parts = BULK.fullmatch(query.sql)
    assert parts is not None, f"{query.name} is no bulk insert"
    row = f"({','.join('?' * len(parts['columns'].split(',')))})"
    return f"INSERT INTO {parts['table']} ({parts['columns']}) VALUES {','.join([row] * count)}{parts['tail']}"
