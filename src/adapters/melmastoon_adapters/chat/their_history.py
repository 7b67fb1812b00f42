"""Reads the threads, messages and states of the service that we replace, whatever it calls its columns."""

import contextlib
import itertools
import re
from collections.abc import AsyncIterator, Mapping
from typing import Any

import asyncpg

from melmastoon_adapters.sql.postgres import foreign_connection, quoted, translated_errors
from melmastoon_core.errors import InvalidInput, Misconfigured

_PAGE = 1000
_AS_TEXT = "{}::text"
_AS_JSON = "to_json({})::text"
# Prisma writes UTC into columns that have no zone, which is also how `epoch` reads them.
_AS_MILLIS = "round(extract(epoch FROM {}) * 1000)::bigint"
_AS_NUMBER = "{}::bigint"
_FIELDS = {
    "threads": {"id": _AS_TEXT, "project_id": _AS_TEXT, "created_at": _AS_MILLIS},
    "messages": {
        "message_id": _AS_NUMBER,
        "thread_id": _AS_TEXT,
        "role": _AS_TEXT,
        "content": _AS_TEXT,
        "metadata": _AS_JSON,
        "created_at": _AS_MILLIS,
    },
    "states": {"thread_id": _AS_TEXT, "status": _AS_TEXT, "data": _AS_JSON, "updated_at": _AS_MILLIS},
}
_MAY_BE_NULL = ("role", "content", "metadata", "status", "data")
_TABLES = {"threads": "walrider_threads", "messages": "walrider_messages", "states": "walrider_thread_states"}
_COLUMNS = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped"


class TheirHistory:
    def __init__(self, connection: Any, names: Mapping[str, str]) -> None:
        self._connection = connection
        self._names = names

    async def last_message_id(self) -> int:
        table, columns = await self._layout("messages")
        return int(await self._connection.fetchval(f"SELECT COALESCE(MAX({columns['message_id']}), 0) FROM {table}"))

    async def tenants(self, query: str) -> dict[str, str]:
        """By project."""
        rows = await self._connection.fetch(query)
        if rows and len(rows[0]) != 2:
            raise InvalidInput("--tenants-query must give two columns: a project's id and its tenant's.")
        return {str(project): str(tenant) for project, tenant in rows if tenant is not None}

    async def pages(self, kind: str) -> AsyncIterator[list[Any]]:
        """Rows with our field names, in the order of their first field."""
        table, columns = await self._layout(kind)
        fields = ", ".join(f"{cast.format(columns[name])} AS {name}" for name, cast in _FIELDS[kind].items())
        first = next(iter(columns.values()))
        cursor = await self._connection.cursor(f"SELECT {fields} FROM {table} theirs ORDER BY theirs.{first}")
        needed = [name for name in _FIELDS[kind] if name not in _MAY_BE_NULL]
        while rows := await cursor.fetch(_PAGE):
            for row, name in itertools.product(rows, needed):
                if row[name] is None:
                    raise InvalidInput(f"{table} has no {columns[name]} where {first} is {row[0]}. Fill it in there.")
            yield rows

    async def check(self) -> None:
        known = [*_TABLES, *(f"{kind}.{name}" for kind, fields in _FIELDS.items() for name in fields)]
        if unknown := sorted(self._names.keys() - set(known)):
            raise InvalidInput(f"--map cannot name {unknown[0]}. It can name: {', '.join(known)}.")
        for kind in _TABLES:
            await self._layout(kind)

    async def _layout(self, kind: str) -> tuple[str, dict[str, str]]:
        table = quoted(self._names.get(kind, _TABLES[kind]))
        present = [row[0] for row in await self._connection.fetch(_COLUMNS, table)]
        if not present:
            raise InvalidInput(f"The source has no table {table}. Check its ?schema=, or give --map {kind}=TABLE.")
        columns = {}
        for name in _FIELDS[kind]:
            wanted = self._names.get(f"{kind}.{name}", name)
            # `threadId` is found for `thread_id` unaided.
            matches = [wanted] if wanted in present else [each for each in present if _bare(each) == _bare(wanted)]
            if len(matches) != 1:
                raise InvalidInput(
                    f"{table} has no column {wanted}. It has {', '.join(present)}. Give --map {kind}.{name}=COLUMN."
                )
            columns[name] = quoted(matches[0])
        return table, columns


@contextlib.asynccontextmanager
async def their_history(url: str, names: Mapping[str, str]) -> AsyncIterator[TheirHistory]:
    """One snapshot, so that their service can run on meanwhile."""
    with translated_errors():
        try:
            connection = await asyncpg.connect(**foreign_connection(url))
        except (asyncpg.PostgresError, ValueError) as error:
            raise Misconfigured(f"The source is not a usable database: {error}") from error
        try:
            async with connection.transaction(isolation="repeatable_read", readonly=True):
                history = TheirHistory(connection, names)
                await history.check()
                yield history
        except asyncpg.SyntaxOrAccessError as error:
            raise InvalidInput(f"The source cannot be read: {error}. Check the options.") from error
        finally:
            connection.terminate()


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
