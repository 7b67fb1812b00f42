from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries, Query

SQL = Queries(__file__)


class Backlogs:
    """What waits in the store, over all tenants."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def reviews(self) -> int:
        return await self._count(SQL.reviews)

    async def queued_requests(self) -> int:
        return await self._count(SQL.queued)

    async def questions(self) -> int:
        return await self._count(SQL.questions)

    async def dead_letters(self) -> int:
        return await self._count(SQL.dead_letters)

    async def outbox(self) -> dict[str, int]:
        return dict(map(tuple, await self._database.fetch(SQL.outbox)))

    async def _count(self, query: Query) -> int:
        [(count,)] = await self._database.fetch(query)
        return int(count)
