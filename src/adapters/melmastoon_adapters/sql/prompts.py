import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.catalog import prompt_version
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.catalog.store import CATALOG
from melmastoon_core.prompts.version import PromptVersion

SQL = Queries(__file__)


@attrs.frozen
class SqlPrompts:
    database: Database
    changes: SqlChanges

    async def versions(self, tenant_id: str, prompt_id: str) -> list[PromptVersion]:
        rows = await self.database.fetch(SQL.versions, tenant=tenant_id, prompt=prompt_id)
        return [prompt_version(row) for row in rows]

    async def in_use(self) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in await self.database.fetch(SQL.in_use)]

    async def add(self, version: PromptVersion) -> PromptVersion:
        async with self.database.transaction() as transaction:
            # A draft changes nothing that is served, so only the platform's take turns with the folders.
            self.changes.bump(transaction, "drafts" if version.tenant_id else CATALOG)
            return await add_version(transaction, version)

    async def submit(self, version: PromptVersion) -> bool:
        async with self.database.transaction() as transaction:
            return bool(await transaction.fetch(SQL.submit, id=version.id, trail=codec.dump(version.trail)))


async def add_version(transaction: Transaction, version: PromptVersion) -> PromptVersion:
    """The transaction holds a lock that makes authors take turns."""
    rows = await transaction.fetch(
        SQL.add,
        id=version.id,
        tenant=version.tenant_id,
        prompt=version.prompt_id,
        content=codec.dump(version.content),
        stage=version.stage.value,
        author=version.author,
        now=millis(version.created_at),
        trail=codec.dump(version.trail),
    )
    return attrs.evolve(version, number=rows[0]["number"])
