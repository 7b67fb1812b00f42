import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.errors import NotFound
from melmastoon_core.inference.ports import Outcomes
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.inference.requests import Result


@attrs.frozen
class ReadRecords:
    outcomes: Outcomes

    async def result(self, actor: Actor, request_id: str) -> Result:
        actor.require(Role.CALLER, Role.REVIEWER, Role.EDGE)
        if result := await self.outcomes.result(actor.tenant_id, request_id):
            return result
        raise NotFound("There is no such request, or its retention period has ended.")

    async def provenance(self, actor: Actor, provenance_id: str) -> Provenance:
        actor.require(Role.CALLER, Role.REVIEWER, Role.AUTHOR)
        if record := await self.outcomes.provenance(actor.tenant_id, provenance_id):
            return record
        raise NotFound("There is no such provenance record.")
