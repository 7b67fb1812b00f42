"""Erases what has outlived its use, in batches small enough that other writers hardly wait."""

from datetime import datetime, timedelta

from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries, Query, millis
from melmastoon_core.clock import Clock
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.tenant_data import TenantData

SQL = Queries(__file__)
_BATCH = 500


class Retention:
    def __init__(self, database: Database, tenant_data: TenantData, clock: Clock) -> None:
        self._database = database
        self._tenant_data = tenant_data
        self._clock = clock

    async def __call__(self) -> None:
        now = self._clock.now()
        for (tenant_id,) in await self._database.fetch(SQL.tenants):
            policy = TenantPolicy.of(await self._tenant_data.get(tenant_id, POLICY))
            await self._erase(SQL.erase_requests, now - timedelta(days=policy.retention_days), tenant=tenant_id)
        await self._erase(SQL.erase_keys, now - timedelta(days=1))
        await self._erase(SQL.erase_holds, now)

    async def _erase(self, query: Query, before: datetime, **parameters: str) -> None:
        erased = _BATCH
        while erased == _BATCH:
            async with self._database.transaction() as transaction:
                erased = len(await transaction.fetch(query, before=millis(before), limit=_BATCH, **parameters))
