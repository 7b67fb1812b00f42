"""Sign-in links for whoever owns the machine."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from melmastoon_core.access import Actor, Role
from melmastoon_core.staff.ports import Member

if TYPE_CHECKING:
    from melmastoon.container import Container

OWNER = "owner"
OWNER_ROLES = (Role.ADMIN, Role.OPERATOR)
_LIFETIME = timedelta(hours=12)


async def sign_in_link(container: "Container", url: str, tenant: str, subject: str, roles: Iterable[Role]) -> str:
    actor = Actor(tenant, subject, frozenset())
    member = Member(tenant_id=actor.tenant_id, subject=actor.subject, roles=frozenset(roles))
    code = await container.sign_in().link_code(member, _LIFETIME)
    return f"{(container.settings().public_url or url).rstrip('/')}/console/login?code={code}"
