from collections.abc import AsyncIterator

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.audit.trail import AuditTrail, RecordFilter
from melmastoon_core.inference.provenance import Provenance

MAX_PAGE = 500


@attrs.frozen
class ListRecords:
    trail: AuditTrail

    async def __call__(
        self, actor: Actor, wanted: RecordFilter, before: str | None = None, limit: int = 50
    ) -> list[Provenance]:
        """Newest first. For the next page, pass the last id as `before`."""
        actor.require(Role.REVIEWER, Role.AUTHOR)
        return await self.trail.records(actor.tenant_id, wanted, before, max(1, min(limit, MAX_PAGE)))

    async def pages(self, actor: Actor, wanted: RecordFilter) -> AsyncIterator[list[Provenance]]:
        before = None
        while page := await self(actor, wanted, before, MAX_PAGE):
            yield page
            before = page[-1].id
