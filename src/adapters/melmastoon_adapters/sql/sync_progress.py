"""How far an edge node's log has gone up."""

from datetime import datetime

import attrs

from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.json_values import storable
from melmastoon_core.sync.node.ports import LastSync, Unsent

SQL = Queries(__file__)
COPY_PREFIX = "copy-"
"""Begins the writer of each chain that holds the cloud's own records."""


@attrs.frozen
class SqlProgress:
    database: Database
    tenant_id: str

    async def note_received(self, positions: dict[str, int], *, others_have_none: bool = False) -> None:
        if others_have_none:
            known = dict(map(tuple, await self.database.fetch(SQL.positions, tenant=self.tenant_id)))
            every = dict.fromkeys(known, 0) | positions
            positions = {writer: seq for writer, seq in every.items() if known.get(writer) != seq}
        if positions:
            async with self.database.transaction() as transaction:
                transaction.insert(SQL.note_positions, [(self.tenant_id, *each) for each in positions.items()])

    async def unsent(self) -> list[Unsent]:
        rows = await self.database.fetch(SQL.unsent, tenant=self.tenant_id, copies=f"{COPY_PREFIX}%")
        return [Unsent(**row) for row in rows]

    async def last_sync(self) -> LastSync:
        at, error = await self.database.fetch_one(SQL.last_sync, tenant=self.tenant_id) or (None, None)
        return LastSync(succeeded_at=None if at is None else moment(at), error=error)

    async def note_success(self, at: datetime) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(SQL.note_success, tenant=self.tenant_id, now=millis(at))

    async def note_error(self, error: str) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(SQL.note_error, tenant=self.tenant_id, error=storable(error))
