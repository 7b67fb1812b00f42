"""PostgreSQL through a host's pool, whose connections go back as they came."""

import contextlib
from typing import Any

import asyncpg

from melmastoon_adapters.sql.database import Row, Statement
from melmastoon_adapters.sql.postgres import Postgres
from melmastoon_core.errors import Misconfigured


class HostPool(Postgres):
    """Our settings last one transaction, so a read needs one too."""

    def __init__(self, pool: "asyncpg.Pool[Any]", schema: str) -> None:
        if pool.get_max_size() < 2:
            raise Misconfigured("The pool needs a max_size of 2 or more: one connection is kept for the leases.")
        super().__init__("", schema, pool.get_max_size())
        self._pool = pool
        self.begin_sql = f"BEGIN; {self._settings_sql(local=True)}"

    async def open(self) -> None:
        pass

    async def close(self) -> None:
        self._end_session()

    async def _read(self, read: Statement) -> list[Row]:
        async with self._begin() as transaction:
            return await transaction._send([read], commit=True)

    async def _connect(self) -> Any:
        """It is closed in the end and never given back, so no lease or setting of ours reaches the host."""
        session = await self._pool.acquire()
        try:
            await session.execute(self._settings_sql(local=False))
        except BaseException:
            with contextlib.suppress(asyncpg.InterfaceError):
                session.terminate()
            raise
        return session

    def _settings_sql(self, *, local: bool) -> str:
        # While it looks up a type, asyncpg reads `jit` and then sets it again for the whole session.
        settings = [each for each in self._connect_with["server_settings"].items() if each[0] != "jit"]
        return "SELECT " + ", ".join(f"set_config('{name}', '{value}', {local})" for name, value in settings)
