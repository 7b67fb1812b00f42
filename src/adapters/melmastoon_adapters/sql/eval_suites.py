import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.queries import Queries
from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.store import Shipped
from melmastoon_core.evals.suite import StoredSuite

SQL = Queries(__file__)


@attrs.frozen
class SqlSuites:
    database: Database
    shipped: Shipped

    async def get(self, tenant_id: str, suite_id: str) -> StoredSuite | None:
        if row := await self.database.fetch_one(SQL.get, tenant=tenant_id, id=suite_id):
            return codec.load(row["suite"], StoredSuite)
        suite = self.shipped.suite(suite_id)
        return StoredSuite(suite=suite, tenant_id=PLATFORM) if suite else None

    async def save(self, stored: StoredSuite) -> bool:
        async with self.database.transaction() as transaction:
            return await save_suite(transaction, stored)


async def save_suite(transaction: Transaction, stored: StoredSuite) -> bool:
    row = {"tenant": stored.tenant_id, "id": stored.suite.id, "revision": stored.revision}
    return bool(await transaction.fetch(SQL.save, suite=codec.dump(stored), **row))
