import orjson

from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries, moment
from melmastoon_core.inference.run_queued import Queued
from melmastoon_core.json_values import JsonObject

SQL = Queries(__file__)


class SqlQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def queued(self) -> list[Queued]:
        return [
            Queued(
                tenant_id=row["tenant_id"],
                request_id=row["id"],
                subject=row["subject"],
                capability_key=orjson.loads(row["record"])["capabilityKey"],
                created_at=moment(row["created_at"]),
            )
            for row in await self._database.fetch(SQL.queued)
        ]

    async def inputs(self, queued: Queued) -> JsonObject | None:
        row = await self._database.fetch_one(SQL.inputs, tenant=queued.tenant_id, id=queued.request_id)
        inputs: JsonObject | None = orjson.loads(row["inputs"]) if row else None
        return inputs
