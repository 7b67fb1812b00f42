from datetime import datetime
from enum import StrEnum
from typing import Protocol

import attrs

from melmastoon_core.access import Role


@attrs.frozen(kw_only=True)
class Member:
    tenant_id: str
    subject: str
    roles: frozenset[Role]
    invited_by: str | None = None
    signed_in_at: datetime | None = None


class PassKind(StrEnum):
    LINK = "link"
    SESSION = "session"


class Staff(Protocol):
    """Links and sessions are passes. Only their keyed digests are stored, so a copy of the store opens nothing."""

    async def members(self, tenant_id: str) -> list[Member]: ...

    async def put(self, member: Member, link_digest: str, expires_at: datetime) -> None:
        """Add the member or change their roles, with a link that replaces any unused one."""

    async def remove(self, tenant_id: str, subject: str) -> None:
        """With their links and sessions."""

    async def exchange(self, link_digest: str, session_digest: str, expires_at: datetime) -> bool:
        """Turn a link into a session. Of two tries at once, one wins."""

    async def holder(self, kind: PassKind, digest: str) -> Member | None:
        """None if the pass is unknown or has expired."""

    async def end(self, digest: str) -> None: ...
