"""PostgreSQL through asyncpg, in a schema of our own."""

import asyncio
import contextlib
import functools
import itertools
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncpg

from melmastoon_adapters.sql.database import Database, Duplicate, Row, Statement, Transaction
from melmastoon_adapters.sql.queries import BULK, LIST_PARAMETER, PARAMETER, Query
from melmastoon_core.errors import Misconfigured, Unavailable

_CONNECT_TIMEOUT_S = 5
_COMMAND_TIMEOUT_S = 60
_SESSION_TIMEOUT_S = 3
_PRISMA_ONLY = {
    "schema",
    "connection_limit",
    "pool_timeout",
    "connect_timeout",
    "socket_timeout",
    "pgbouncer",
    "statement_cache_size",
    "sslaccept",
}
_PASSING_FAULTS = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
_LOCK_KEY = "hashtextextended(current_setting('search_path') || :name, 0)"
_LOCK_FOR_MIGRATION = Query("lock_for_migration", f"SELECT pg_advisory_xact_lock({_LOCK_KEY})")
_TAKE_LEASE = Query("take_lease", f"SELECT pg_try_advisory_lock({_LOCK_KEY})")
_RELEASE_LEASE = Query("release_lease", f"SELECT pg_advisory_unlock({_LOCK_KEY})")
_COLUMN_TYPES = """
SELECT attname, format_type(atttypid, NULL) FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0"""


class Postgres(Database):
    column_types = {"serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "bytes": "BYTEA"}  # noqa: RUF012
    begin_sql = "BEGIN"

    def __init__(self, url: str, schema: str, pool_size: int) -> None:
        super().__init__()
        self._schema = schema
        self._pool_size = pool_size
        self._connect_with: dict[str, Any] = {
            "dsn": without_prisma_options(url),
            "timeout": _CONNECT_TIMEOUT_S,
            "command_timeout": _COMMAND_TIMEOUT_S,
            # A frozen instance must not keep the others waiting for its row locks.
            "server_settings": {"search_path": schema, "idle_in_transaction_session_timeout": "15s", "jit": "off"},
        }
        self._bulk_sql: dict[tuple[Query, ...], str] = {}
        # Leases and LISTEN belong to one connection, which a pool would hand to others.
        self._session: asyncpg.Connection[Any] | None = None
        self._session_turn = asyncio.Lock()
        self._leases: set[str] = set()
        self._lost_leases: set[str] = set()

    async def open(self) -> None:
        try:
            with translated_errors():
                self._pool = await asyncpg.create_pool(
                    min_size=1, max_size=self._pool_size, reset=keep_session, **self._connect_with
                )
        except (asyncpg.PostgresError, ValueError) as error:
            raise Misconfigured(f"DATABASE_URL does not lead to a usable database: {error}") from error

    async def close(self) -> None:
        self._end_session()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._pool.close(), _CONNECT_TIMEOUT_S)

    async def lock_for_migration(self, transaction: Transaction) -> None:
        await transaction.fetch(_LOCK_FOR_MIGRATION, name="migration")
        # CREATE SCHEMA IF NOT EXISTS needs the right to create one even where it exists.
        if (await transaction.fetch(Query("current_schema", "SELECT current_schema()")))[0][0] is None:
            transaction.script(Query("create_schema", f'CREATE SCHEMA "{self._schema}"'))

    async def hold_lease(self, name: str) -> bool:
        async with self._session_turn:
            if name in self._lost_leases:
                self._lost_leases.discard(name)
                return False
            try:
                async with asyncio.timeout(_SESSION_TIMEOUT_S):
                    session = await self._open_session()
                    if name in self._leases:
                        await session.execute("SELECT 1")
                    elif await session.fetchval(translated(_TAKE_LEASE)[0], name):
                        self._leases.add(name)
            except (*_PASSING_FAULTS, asyncpg.PostgresError):
                self._end_session()
            return name in self._leases

    async def release_lease(self, name: str) -> None:
        async with self._session_turn:
            self._lost_leases.discard(name)
            if name in self._leases and self._session is not None:
                self._leases.discard(name)
                try:
                    await self._session.execute(translated(_RELEASE_LEASE)[0], name, timeout=_SESSION_TIMEOUT_S)
                except (*_PASSING_FAULTS, asyncpg.PostgresError):
                    self._end_session()

    async def _connect(self) -> Any:
        return await asyncpg.connect(**self._connect_with)

    async def _open_session(self) -> "asyncpg.Connection[Any]":
        if self._session is None:
            self._session = await self._connect()
            # The server ends a silent session, and its leases with it, when a machine dies without closing it.
            await self._session.execute(f"SET idle_session_timeout = '{2 * _SESSION_TIMEOUT_S}s'")
            await self._session.add_listener(self._schema, lambda *notice: self._signals[str(notice[-1])].set())
        return self._session

    def _end_session(self) -> None:
        if self._session is not None:
            # A pool has already taken back a connection that the server closed.
            with contextlib.suppress(asyncpg.InterfaceError):
                self._session.terminate()
        self._session = None
        self._lost_leases |= self._leases
        self._leases = set()

    async def _read(self, read: Statement) -> list[Row]:
        with translated_errors():
            async with self._pool.acquire(timeout=_COMMAND_TIMEOUT_S) as connection:
                return await self.run(connection, [read])

    @contextlib.asynccontextmanager
    async def _begin(self) -> AsyncIterator[Transaction]:
        with translated_errors():
            connection = await self._pool.acquire(timeout=_COMMAND_TIMEOUT_S)
        try:
            yield _Transaction(self, connection)
        finally:
            with contextlib.suppress(*_PASSING_FAULTS):
                await self._give_back(connection)

    async def _give_back(self, connection: Any) -> None:
        try:
            # The pool would roll back too, but would report it to the loop's exception handler as an error.
            if connection.is_in_transaction():
                async with asyncio.timeout(_SESSION_TIMEOUT_S):
                    await connection.execute("ROLLBACK")
        finally:
            await self._pool.release(connection)

    def commit_sql(self, signals: set[str]) -> str:
        """A channel is named after the lease of the job that waits on it, so the holder need tell nobody else."""
        notices = (f"NOTIFY \"{self._schema}\", '{channel}';" for channel in signals - self._leases)
        return "".join([*notices, "COMMIT"])

    async def run(self, connection: Any, statements: list[Statement]) -> list[Row]:
        """Gives the rows of the last."""
        found: list[Row] = []
        for together in _trips(statements):
            query, parameters, rows = together[0]
            found = []
            if parameters is not None:
                sql, names = translated(query)
                found = await connection.fetch(sql, *[parameters[name] for name in names])
            elif rows is not None:
                queries = tuple([each.query for each in together])
                sql = self._bulk_sql.get(queries) or await self._bulk(connection, queries)
                columns = [column for each in together for column in zip(*each.rows or (), strict=True)]
                await connection.execute(sql, *columns)
            else:
                await connection.execute(query.sql)
        return found

    async def _bulk(self, connection: Any, queries: tuple[Query, ...]) -> str:
        numbers, inserts = itertools.count(1), []
        for query in queries:
            table, columns, tail = _bulk_parts(query)
            types = dict(await connection.fetch(_COLUMN_TYPES, table))
            arrays = ", ".join(f"${next(numbers)}::{types[name.strip()]}[]" for name in columns.split(","))
            inserts.append(f"INSERT INTO {table} ({columns}) SELECT * FROM unnest({arrays}){tail}")
        # PostgreSQL runs the main statement and then the others from last to first, so locks are taken as written.
        others = ", ".join(f"insert_{n} AS ({sql})" for n, sql in enumerate(reversed(inserts[1:])))
        sql = self._bulk_sql[queries] = f"WITH {others} {inserts[0]}" if others else inserts[0]
        return sql


def _trips(statements: list[Statement]) -> list[list[Statement]]:
    """Neighbouring bulk inserts into different tables travel as one statement."""
    trips: list[list[Statement]] = []
    tables: set[str] = set()
    for each in statements:
        table = _bulk_parts(each.query)[0] if each.rows is not None else None
        if table is None or not tables or table in tables:
            trips.append([])
            tables = set()
        trips[-1].append(each)
        if table is not None:
            tables.add(table)
    return trips


@functools.cache
def _bulk_parts(query: Query) -> tuple[str, str, str]:
    parts = BULK.fullmatch(query.sql)
    assert parts is not None, f"{query.name} is no bulk insert"
    return parts["table"], parts["columns"], parts["tail"]


class _Transaction(Transaction):
    def __init__(self, database: Postgres, connection: Any) -> None:
        super().__init__()
        self._database = database
        self._connection = connection
        self._begun = False

    async def _send(self, statements: list[Statement], *, commit: bool) -> list[Row]:
        with translated_errors():
            if not self._begun:
                self._begun = True
                await self._connection.execute(self._database.begin_sql)
            rows = await self._database.run(self._connection, statements)
            if commit:
                await self._connection.execute(self._database.commit_sql(self.signals))
        return rows


def without_prisma_options(url: str) -> str:
    address, _, _ = url.partition("?")
    options = urlencode([pair for pair in parse_qsl(urlsplit(url).query) if pair[0] not in _PRISMA_ONLY])
    return f"{address}?{options}" if options else address


def foreign_connection(url: str) -> dict[str, Any]:
    """How to read another service's tables, in the schema that its Prisma URL names, and never write to them."""
    settings = {"default_transaction_read_only": "on"}
    if schema := dict(parse_qsl(urlsplit(url).query)).get("schema"):
        settings["search_path"] = quoted(schema)
    return {"dsn": without_prisma_options(url), "timeout": _CONNECT_TIMEOUT_S, "server_settings": settings}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


async def keep_session(connection: Any) -> None:
    """We change nothing in a session, so the pool's reset would be a wasted trip. It still rolls back."""


@contextlib.contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except asyncpg.UniqueViolationError as error:
        raise Duplicate("That exists already.") from error
    except _PASSING_FAULTS as error:
        if isinstance(error, ValueError):
            raise  # A parameter of the wrong type, which asyncpg also calls an interface error.
        raise Unavailable(f"PostgreSQL cannot be used now: {str(error) or type(error).__name__}.") from error


@functools.cache
def translated(query: Query) -> tuple[str, list[str]]:
    sql = LIST_PARAMETER.sub(r"= ANY(:\1)", query.sql)
    names = list(dict.fromkeys(PARAMETER.findall(sql)))
    return PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", sql), names
