from datetime import datetime

import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Row
from melmastoon_adapters.sql.provenance_log import kind_of
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.audit.trail import ChainEnd, Link, RecordFilter
from melmastoon_core.inference.provenance import Provenance

SQL = Queries(__file__)
_AFTER_ANY_ID = "g"


class SqlAuditTrail:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def chains(self, tenant_id: str | None) -> list[tuple[str, str]]:
        query = SQL.chains if tenant_id is None else SQL.chains_of_tenant
        return [(tenant, writer) for tenant, writer in await self._database.fetch(query, tenant=tenant_id)]

    async def head(self, tenant_id: str, writer: str) -> ChainEnd | None:
        row = await self._database.fetch_one(SQL.head, tenant=tenant_id, writer=writer)
        return ChainEnd(**row) if row else None

    async def links(self, tenant_id: str, writer: str, after: int, limit: int) -> list[Link]:
        rows = await self._database.fetch(SQL.links, tenant=tenant_id, writer=writer, after=after, limit=limit)
        return list(map(_link, rows))

    async def records(self, tenant_id: str, wanted: RecordFilter, before: str | None, limit: int) -> list[Provenance]:
        high = min(before or _AFTER_ANY_ID, _first_id_at(wanted.until) if wanted.until else _AFTER_ANY_ID)
        span = {"tenant": tenant_id, "low": _first_id_at(wanted.since) if wanted.since else "", "high": high}
        parts = (wanted.capability_key, wanted.status, wanted.purpose, wanted.model)
        if not (any(parts) or wanted.since or wanted.until):
            rows = await self._database.fetch(SQL.newest, **span, limit=limit)
            return [codec.load(row["record"], Provenance) for row in rows]
        kinds = [
            kind
            for (kind,) in await self._database.fetch(SQL.kinds, tenant=tenant_id)
            if all(not part or part == found for part, found in zip(parts, kind.split(" ", 3), strict=False))
        ]
        # A page from each matching kind costs the same however rare the kind is.
        found = [await self._database.fetch(SQL.newest_of_kind, **span, kind=kind, limit=limit) for kind in kinds]
        if wanted.since or wanted.until:
            # An edge node's wrong clock must not hide its records.
            since, until = millis(wanted.since) if wanted.since else 0, millis(wanted.until) if wanted.until else 2**62
            arrival = {"since": since, "until": until, "before": before or _AFTER_ANY_ID}
            found.append(
                await self._database.fetch(SQL.misdated, tenant=tenant_id, **arrival, kinds=kinds, limit=limit)
            )
        ids = sorted({row[0] for page in found for row in page})[-limit:]
        rows = await self._database.fetch(SQL.by_ids, tenant=tenant_id, ids=ids)
        return [codec.load(row["record"], Provenance) for row in rows]


def _link(row: Row) -> Link:
    try:
        record = orjson.loads(row["record"])
        filed_rightly = (record["id"], kind_of(record)) == (row["id"], row["kind"])
    except (ValueError, KeyError, TypeError):
        filed_rightly = False
    text = str(row["record"]).encode()
    return Link(id=row["id"], seq=row["seq"], record=text, seal=row["seal"], filed_rightly=filed_rightly)


def _first_id_at(when: datetime) -> str:
    """Ids begin with their time."""
    stamp = f"{max(millis(when), 0):012x}"
    return f"{stamp[:8]}-{stamp[8:]}"
