"""What a tenant demands of its own promotions."""

import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.tenant_data import TenantData

APPROVAL_RULES = "approval_rules"


@attrs.frozen(kw_only=True)
class ApprovalRules:
    second_person: bool = False
    """Nobody may approve a version that they wrote."""


@attrs.frozen
class KeepApprovalRules:
    tenant_data: TenantData

    async def of(self, owner: str) -> ApprovalRules:
        return ApprovalRules(**await self.tenant_data.get(owner, APPROVAL_RULES) or {})

    async def get(self, scope: Scope) -> ApprovalRules:
        scope.require(Role.AUTHOR)
        return await self.of(scope.owner)

    async def put(self, scope: Scope, rules: ApprovalRules) -> ApprovalRules:
        scope.require(Role.ADMIN)
        await self.tenant_data.put(scope.owner, APPROVAL_RULES, attrs.asdict(rules))
        return rules
