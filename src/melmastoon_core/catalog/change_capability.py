from collections.abc import Callable

import attrs

from melmastoon_core.access import Role, checked_name
from melmastoon_core.catalog.capability import Capability, CapabilityNotFound
from melmastoon_core.catalog.checks import INTERNAL, CheckCapability
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.store import Catalog, CatalogChanges, Redefinition, Shipped
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput

_IDENTITY = {"key": "key", "tenant_id": "tenantId", "prompt_id": "promptId"}
_INTERNAL_GATES = {"review_policy": "reviewPolicy", "fallback_chain": "fallbackChain", "required_role": "requiredRole"}


@attrs.frozen
class ChangeCapability:
    """Changes a row. Its prompt and schemas change only through a promotion."""

    catalog: Catalog
    changes: CatalogChanges
    shipped: Shipped
    check: CheckCapability

    async def __call__(self, scope: Scope, key: str, edit: Callable[[Capability], Capability]) -> Capability:
        before = await self._own(scope, key)
        after = edit(before)
        for name, field in (_IDENTITY | _INTERNAL_GATES if key.startswith(INTERNAL) else _IDENTITY).items():
            if getattr(before, name) != getattr(after, name):
                raise InvalidInput.at(field, "cannot be changed")
        for arm in await self.catalog.arms(scope.owner, before.prompt_id):
            # An example that a promotion has outdated does not stand in the way of other changes.
            self.check(
                attrs.evolve(after, example=None) if after.example == before.example else after, arm.version.content
            )
        await self.changes.commit(Redefinition(before=before, after=after))
        return after

    async def remove(self, scope: Scope, key: str) -> None:
        before = await self._own(scope, key)
        if self.shipped.prompt(before) is not None:
            raise Conflict(f"{key} comes from a folder, which would bring it back at the next start.")
        await self.changes.commit(Redefinition(before=before, after=None))

    async def _own(self, scope: Scope, key: str) -> Capability:
        scope.require(Role.ADMIN)
        capability = await self.catalog.capability(scope.owner, checked_name("key", key))
        if capability is None:
            raise CapabilityNotFound(f"There is no capability {key!r}.")
        if capability.tenant_id != scope.owner:
            raise Forbidden(f"{key} is shared by all tenants. Only an operator, asking for the platform, changes it.")
        return capability
