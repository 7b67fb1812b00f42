import orjson

from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries
from melmastoon_core.json_values import JsonObject
from melmastoon_core.memo import Memo

SQL = Queries(__file__)
TENANT_DATA = "tenant_data"


class SqlTenantData:
    def __init__(self, database: Database, changes: SqlChanges) -> None:
        self._database = database
        self._changes = changes
        self._known = Memo(self._load, size=20_000)
        changes.watch(TENANT_DATA, self._known.clear)

    async def get(self, tenant_id: str, name: str) -> JsonObject | None:
        return await self._known.get((tenant_id, name))

    async def put(self, tenant_id: str, name: str, value: JsonObject | None) -> None:
        async with self._database.transaction() as transaction:
            self._changes.bump(transaction, TENANT_DATA)
            if value is None:
                transaction.add(SQL.remove, tenant=tenant_id, name=name)
            else:
                transaction.add(SQL.put, tenant=tenant_id, name=name, value=orjson.dumps(value).decode())

    async def _load(self, key: tuple[str, str]) -> JsonObject | None:
        row = await self._database.fetch_one(SQL.get, tenant=key[0], name=key[1])
        value: JsonObject | None = orjson.loads(row["value"]) if row else None
        return value
