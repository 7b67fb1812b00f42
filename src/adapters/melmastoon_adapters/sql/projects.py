from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries

SQL = Queries(__file__)


class SqlProjects:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def tenant_of(self, customer_id: str, project_id: str) -> str | None:
        row = await self._database.fetch_one(SQL.tenant_of, project=project_id, customer=customer_id)
        return str(row["tenant_id"]) if row else None

    async def register(self, tenant_id: str, project_id: str, customer_id: str) -> bool:
        async with self._database.transaction() as transaction:
            return bool(
                await transaction.fetch(SQL.register, project=project_id, tenant=tenant_id, customer=customer_id)
            )
