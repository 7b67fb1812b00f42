from pydantic import RootModel

from melmastoon.http.routing import Body, Call, Routes
from melmastoon.http.scope import ScopeQuery
from melmastoon_adapters.codec import patched
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.definition import CapabilityDefinition
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject

routes = Routes("Catalog")


class DescriptionBody(Body):
    description: str


class RowChanges(RootModel[JsonObject], defer_build=True):
    """Fields of a capability. Each replaces the stored one whole, and null clears it."""


@routes.post("/api/v1/ai/capabilities", status=201)
async def register_capability(call: Call, query: ScopeQuery, body: CapabilityDefinition) -> Capability:
    """Register a capability, which runs at once.

    Its prompt must pass the linter, and is on record as unevaluated.
    """
    return await call.container.register_capability()(query.scope(call), body)


@routes.patch("/api/v1/ai/capabilities/{key}")
async def change_capability(call: Call, key: str, query: ScopeQuery, body: RowChanges) -> Capability:
    """Change a capability's models, policies or limits. Its prompt and schemas change through a promotion."""
    return await call.container.change_capability()(query.scope(call), key, lambda row: patched(row, body.root))


@routes.delete("/api/v1/ai/capabilities/{key}")
async def remove_capability(call: Call, key: str, query: ScopeQuery) -> None:
    """Remove a registered capability. Its prompt's history and its provenance stay."""
    await call.container.change_capability().remove(query.scope(call), key)


@routes.post("/api/v1/ai/capability-drafts", status=202)
async def draft_capability(call: Call, body: DescriptionBody) -> Result:
    """Have the assistant draft a capability. Approving the review that holds the draft registers it."""
    return await call.container.draft_capability()(call.actor, body.description)
