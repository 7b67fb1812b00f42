from collections.abc import Sequence
from pathlib import Path

from melmastoon.api.area import LIBRARY, Area
from melmastoon_core.access import Role
from melmastoon_core.erasure import Erased


class Upkeep(Area):
    async def erase_customer(
        self,
        customer: str,
        *,
        tenant: str,
        project_ids: Sequence[str] = (),
        request_ids: Sequence[str] = (),
        subject: str = LIBRARY,
    ) -> Erased:
        """Erase a customer's conversations, and any further projects and requests that you know to be theirs."""
        return await self.container.erase().customer(self._actor(tenant, subject), customer, project_ids, request_ids)

    async def erase_tenant(self, *, tenant: str, subject: str = LIBRARY) -> Erased:
        """Erase all of a tenant's content. Its provenance, usage, budget and policy stay."""
        return await self.container.erase().tenant(self._actor(tenant, subject), tenant)

    async def metrics(self) -> str:
        """This instance's metrics, in Prometheus's text format."""
        self._anyone().require(Role.OPERATOR)
        return await self.container.metrics().text()

    async def backup(self, file: str | Path) -> None:
        """Write the embedded store to a new file, which `melmastoon restore` reads."""
        from melmastoon.wiring.backups import back_up

        await back_up(self.container.settings(), Path(file))
