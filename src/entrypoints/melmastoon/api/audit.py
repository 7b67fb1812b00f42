from collections.abc import AsyncIterator
from datetime import datetime
from typing import TypedDict, Unpack

from melmastoon.api.area import Area
from melmastoon_core.access import Actor
from melmastoon_core.audit.list_records import MAX_PAGE
from melmastoon_core.audit.trail import RecordFilter
from melmastoon_core.audit.verify_log import Checkpoint, Verdict
from melmastoon_core.inference.provenance import Provenance, Purpose, Status


class Wanted(TypedDict, total=False):
    capability_key: str | None
    status: Status | None
    purpose: Purpose | None
    model: str | None
    since: datetime | None
    until: datetime | None


class Audit(Area):
    async def verify(self, checkpoint: Checkpoint | None = None, *, tenant: str | None = None) -> Verdict:
        """Look for a record that was edited, removed or reordered: in one tenant's log, or in all."""
        return await self.container.verify_log()(self._auditor(tenant), checkpoint, all_tenants=tenant is None)

    async def checkpoint(self, *, tenant: str | None = None) -> Checkpoint:
        """Where the chains end now. Keep it elsewhere, and verify against it later."""
        return await self.container.verify_log().checkpoint(self._auditor(tenant), all_tenants=tenant is None)

    async def page(
        self, *, tenant: str, before: str | None = None, limit: int = 50, **wanted: Unpack[Wanted]
    ) -> list[Provenance]:
        """Newest first. `before` is the last id of the page before."""
        return await self.container.list_records()(self._actor(tenant), RecordFilter(**wanted), before, limit)

    async def records(self, *, tenant: str, **wanted: Unpack[Wanted]) -> AsyncIterator[Provenance]:
        """All of them, newest first."""
        before = None
        while page := await self.page(tenant=tenant, before=before, limit=MAX_PAGE, **wanted):
            for record in page:
                yield record
            before = page[-1].id

    def _auditor(self, tenant: str | None) -> Actor:
        return self._anyone() if tenant is None else self._actor(tenant)
