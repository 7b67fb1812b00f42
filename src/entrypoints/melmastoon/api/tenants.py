from datetime import date

from melmastoon.api.area import Area
from melmastoon_core.inference.policy import TenantPolicy
from melmastoon_core.inference.tenant_admin import Budget
from melmastoon_core.inference.usage import UsageRow


class Tenants(Area):
    async def budget(self, *, tenant: str) -> Budget:
        return await self.container.tenant_admin().budget(self._actor(tenant))

    async def set_budget(self, monthly_usd: float | None, *, tenant: str) -> Budget:
        """None removes the limit."""
        return await self.container.tenant_admin().set_budget(self._actor(tenant), monthly_usd)

    async def policy(self, *, tenant: str) -> TenantPolicy:
        return await self.container.tenant_admin().policy(self._actor(tenant))

    async def change_policy(
        self, *, tenant: str, cloud_forbidden: list[str] | None = None, retention_days: int | None = None
    ) -> TenantPolicy:
        """What is left out stays as it is. `cloud_forbidden` holds capability keys, or `*`."""
        admin = self.container.tenant_admin()
        return await admin.change_policy(
            self._actor(tenant), cloud_forbidden=cloud_forbidden, retention_days=retention_days
        )

    async def usage(self, first: date | None = None, last: date | None = None, *, tenant: str) -> list[UsageRow]:
        """By day, capability and model, both days included. By default, this month."""
        return await self.container.tenant_admin().usage(self._actor(tenant), first, last)
