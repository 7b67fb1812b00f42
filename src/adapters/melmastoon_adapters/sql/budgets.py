import math
from datetime import datetime
from typing import NamedTuple

from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_adapters.sql.usage import NANOS_PER_USD, month_of
from melmastoon_core.clock import Clock

SQL = Queries(__file__)


class _Wanted(NamedTuple):
    tenant_id: str
    hold_id: str
    cost: int
    budget: int
    until: datetime


class SqlBudgets:
    def __init__(self, database: Database, commits: GroupCommit, clock: Clock) -> None:
        self._database = database
        self._commits = commits
        self._clock = clock

    async def reserve(self, tenant_id: str, hold_id: str, usd: float, monthly_usd: float, until: datetime) -> bool:
        wanted = _Wanted(tenant_id, hold_id, math.ceil(usd * NANOS_PER_USD), round(monthly_usd * NANOS_PER_USD), until)
        return await self._commits.submit(self._reserve, wanted)

    async def standing(self, tenant_id: str) -> tuple[float, float]:
        spent, held = await self._standing(self._database, tenant_id)
        return spent / NANOS_PER_USD, held / NANOS_PER_USD

    async def _standing(self, reader: Database | Transaction, tenant_id: str) -> tuple[int, int]:
        now = self._clock.now()
        [(spent, held)] = await reader.fetch(SQL.standing, tenant=tenant_id, month=month_of(now), now=millis(now))
        return int(spent), int(held)

    async def _reserve(self, transaction: Transaction, batch: list[_Wanted]) -> list[bool]:
        used = {}
        for tenant_id in sorted({wanted.tenant_id for wanted in batch}):
            transaction.add(SQL.take_turn, tenant=tenant_id)
            used[tenant_id] = sum(await self._standing(transaction, tenant_id))
        ids, now = [wanted.hold_id for wanted in batch], millis(self._clock.now())
        earlier = dict(map(tuple, await transaction.fetch(SQL.sizes, ids=ids, now=now)))
        granted, rows = [], []
        for tenant_id, hold_id, cost, budget, until in batch:
            more = cost - earlier.get(hold_id, 0)
            granted.append(used[tenant_id] + more <= budget)
            if granted[-1]:
                used[tenant_id] += more
                rows.append((hold_id, tenant_id, cost, millis(until)))
        transaction.insert(SQL.hold, rows)
        return granted
