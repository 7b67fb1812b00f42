from pydantic import AwareDatetime, Field

from melmastoon.http.routing import Body, Call, Items, Query, Routes
from melmastoon_adapters.codec import from_wire
from melmastoon_core.audit.list_records import MAX_PAGE
from melmastoon_core.audit.trail import RecordFilter
from melmastoon_core.audit.verify_log import Checkpoint, Verdict
from melmastoon_core.inference.provenance import Provenance, Purpose, Status
from melmastoon_core.json_values import JsonObject

routes = Routes("Audit")


class RecordsQuery(Query):
    capability_key: str | None = None
    status: Status | None = None
    purpose: Purpose | None = None
    model: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    before: str | None = Field(None, description="The last id of the page before.")
    limit: int = Field(50, ge=1, le=MAX_PAGE)


class VerifyBody(Body):
    checkpoint: JsonObject | None = None


@routes.get("/api/v1/ai/provenance")
async def list_provenance(call: Call, query: RecordsQuery) -> Items[Provenance]:
    """The tenant's records, newest first."""
    wanted = RecordFilter(**query.model_dump(exclude={"before", "limit"}))
    return Items(await call.container.list_records()(call.actor, wanted, query.before, query.limit))


@routes.get("/api/v1/ai/audit/checkpoint")
async def get_checkpoint(call: Call) -> Checkpoint:
    """Where the tenant's chains end now. Keep it elsewhere, and verify against it later."""
    return await call.container.verify_log().checkpoint(call.actor)


@routes.post("/api/v1/ai/audit/verify")
async def verify_log(call: Call, body: VerifyBody) -> Verdict:
    """Look for a record of this tenant that was edited, removed or reordered."""
    checkpoint = None if body.checkpoint is None else from_wire(body.checkpoint, Checkpoint)
    return await call.container.verify_log()(call.actor, checkpoint)
