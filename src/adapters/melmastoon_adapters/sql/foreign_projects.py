"""Customers and projects in another service's tables, reached through one query that the operator writes."""

import uuid
from collections.abc import Callable
from typing import Any

import asyncpg

from melmastoon_adapters.sql.postgres import foreign_connection, keep_session, translated, translated_errors
from melmastoon_adapters.sql.queries import Query
from melmastoon_core.errors import Conflict, Misconfigured
from melmastoon_core.json_values import is_storable

_TIMEOUT_S = 10
_FROM_TEXT: dict[str, Callable[[str], Any]] = {"uuid": uuid.UUID, "int2": int, "int4": int, "int8": int}
_SETTING = "MELMASTOON_ACCESS_QUERY"


class ForeignProjects:
    def __init__(self, url: str, query: str, tenant_id: str | None) -> None:
        self._url = url
        self._sql, self._names = translated(Query("access", query))
        self._tenant_id = tenant_id

    async def open(self) -> None:
        """Also refuses a query that could never work, or that would let in everyone."""
        if sorted(self._names) != ["customer", "project"]:
            raise Misconfigured(f"{_SETTING} must use :customer and :project, and no other parameter.")
        try:
            with translated_errors():
                connection = await asyncpg.connect(**foreign_connection(self._url))
                try:
                    statement = await connection.prepare(self._sql)
                    self._parsers = [_FROM_TEXT.get(kind.name, str) for kind in statement.get_parameters()]
                    columns = [column.name for column in statement.get_attributes()]
                finally:
                    await connection.close()
        except (asyncpg.PostgresError, ValueError) as error:
            raise Misconfigured(f"{_SETTING} cannot be run: {error}") from error
        if self._tenant_id is None and "tenant_id" not in columns:
            raise Misconfigured(f"{_SETTING} must give a column tenant_id, or MELMASTOON_CHAT_TENANT must name one.")
        self._pool = await asyncpg.create_pool(
            min_size=0, max_size=4, reset=keep_session, **foreign_connection(self._url)
        )

    async def close(self) -> None:
        self._pool.terminate()

    async def tenant_of(self, customer_id: str, project_id: str) -> str | None:
        given = [{"customer": customer_id, "project": project_id}[name] for name in self._names]
        try:
            values = [parse(text) for parse, text in zip(self._parsers, given, strict=True)]
            # Another spelling of an id, such as 007 for 7, would open a second thread for the project.
            if list(map(str, values)) != given or not is_storable(customer_id):
                return None
            with translated_errors():
                async with self._pool.acquire(timeout=_TIMEOUT_S) as connection:
                    row = await connection.fetchrow(self._sql, *values, timeout=_TIMEOUT_S)
        except (ValueError, asyncpg.DataError):
            return None  # No id of that type looks like this.
        # `SELECT EXISTS (...)` and `SELECT COUNT(*)` give a row even when they mean no.
        if row is None or ("tenant_id" not in row.keys() and not row[0]):  # noqa: SIM118
            return None
        tenant_id = row.get("tenant_id", self._tenant_id)
        return None if tenant_id is None else str(tenant_id)

    async def register(self, tenant_id: str, project_id: str, customer_id: str) -> bool:
        raise Conflict(f"Projects come from your own tables here, through {_SETTING}. Add the project there.")
