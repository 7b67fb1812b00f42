from collections.abc import Collection
from datetime import timedelta

import attrs

from melmastoon_core.access import Actor, Role, checked_name
from melmastoon_core.errors import InvalidInput
from melmastoon_core.staff.ports import Member, Staff
from melmastoon_core.staff.sign_in import SignIn

INVITATION_LIFETIME = timedelta(days=7)
TENANT_ROLES = (Role.CALLER, Role.REVIEWER, Role.AUTHOR, Role.ADMIN)


@attrs.frozen
class ManageStaff:
    staff: Staff
    sign_in: SignIn

    async def members(self, actor: Actor) -> list[Member]:
        actor.require(Role.ADMIN)
        return await self.staff.members(actor.tenant_id)

    async def invite(self, actor: Actor, subject: str, roles: Collection[str]) -> str:
        """The code of a one-time link. For someone who is a member already, it also sets their roles."""
        await self._may_change(actor, subject)
        if not roles or not set(roles) <= set(TENANT_ROLES):
            raise InvalidInput.at("roles", f"must be one or more of {', '.join(TENANT_ROLES)}")
        granted = frozenset(map(Role, roles))
        member = Member(tenant_id=actor.tenant_id, subject=subject, roles=granted, invited_by=actor.subject)
        return await self.sign_in.link_code(member, INVITATION_LIFETIME)

    async def revoke(self, actor: Actor, subject: str) -> None:
        await self._may_change(actor, subject)
        await self.staff.remove(actor.tenant_id, subject)

    async def _may_change(self, actor: Actor, subject: str) -> None:
        members = await self.members(actor)
        if checked_name("name", subject) == actor.subject:
            raise InvalidInput.at("name", "is your own. Another admin can change it")
        if any(member.subject == subject and Role.OPERATOR in member.roles for member in members):
            actor.require(Role.OPERATOR)
