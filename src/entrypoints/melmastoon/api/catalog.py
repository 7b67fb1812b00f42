from typing import Unpack

from melmastoon.api.area import LIBRARY, Area
from melmastoon.api.scope import Who
from melmastoon_adapters.codec import from_wire, patched
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.definition import CapabilityDefinition
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.review import Review


class Catalog(Area):
    """Definitions and changes are JSON, as in the HTTP API."""

    async def register(self, definition: JsonObject, **who: Unpack[Who]) -> Capability:
        """It runs at once."""
        return await self.container.register_capability()(
            self._scope(**who), from_wire(definition, CapabilityDefinition)
        )

    async def change(self, key: str, changes: JsonObject, **who: Unpack[Who]) -> Capability:
        return await self.container.change_capability()(self._scope(**who), key, lambda row: patched(row, changes))

    async def remove(self, key: str, **who: Unpack[Who]) -> None:
        await self.container.change_capability().remove(self._scope(**who), key)

    async def draft(self, description: str, *, tenant: str, subject: str = LIBRARY) -> Review:
        """Have the assistant draft a capability. Approving this review registers it."""
        scope = self._scope(tenant, subject)
        held = await self.container.draft_capability()(scope.actor, description)
        assert held.review_id is not None
        return await self.container.read_reviews().one(scope, held.review_id)
