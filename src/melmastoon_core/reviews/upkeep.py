"""The jobs that reviews need. All their state is in the store, so a restart loses no deadline."""

from datetime import timedelta

import attrs

from melmastoon_core.clock import Clock
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.reviews.decide_review import ExpireReview
from melmastoon_core.reviews.ports import Erasable, Reviews
from melmastoon_core.tenant_data import TenantData


@attrs.frozen
class WatchDeadlines:
    reviews: Reviews
    expire: ExpireReview

    async def __call__(self) -> None:
        while overdue := await self.reviews.overdue():
            for tenant_id, review_id in overdue:
                await self.expire.current(tenant_id, review_id)
        while await self.reviews.remind():
            pass


@attrs.frozen
class EraseOldContent:
    stores: list[Erasable]
    tenant_data: TenantData
    clock: Clock

    async def __call__(self) -> None:
        for store in self.stores:
            for tenant_id in await store.tenants_with_content():
                days = TenantPolicy.of(await self.tenant_data.get(tenant_id, POLICY)).retention_days
                await store.erase_content(tenant_id, self.clock.now() - timedelta(days=days))
