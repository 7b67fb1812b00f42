from collections.abc import AsyncIterator
from typing import Any

from melmastoon.api.area import Area, host
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.audit.trail import RecordFilter
from melmastoon_core.audit.verify_log import Checkpoint, Verdict
from melmastoon_core.inference.provenance import Provenance


class Audit(Area):
    async def verify(self, checkpoint: Checkpoint | None = None, *, tenant: str | None = None) -> Verdict:
        """Look for a record that was edited, removed or reordered: in one tenant's log, or in all."""
        return await self.container.verify_log()(host(tenant or DEMO_TENANT), checkpoint, all_tenants=tenant is None)

    async def checkpoint(self, *, tenant: str | None = None) -> Checkpoint:
        return await self.container.verify_log().checkpoint(host(tenant or DEMO_TENANT), all_tenants=tenant is None)

    async def records(self, *, tenant: str, **wanted: Any) -> AsyncIterator[Provenance]:
        """Newest first. Filter by `capability_key`, `status`, `purpose`, `model`, `since` or `until`."""
        async for page in self.container.list_records().pages(host(tenant), RecordFilter(**wanted)):
            for record in page:
                yield record
