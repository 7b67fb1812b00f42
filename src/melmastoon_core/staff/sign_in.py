import secrets
from datetime import timedelta

import attrs

from melmastoon_core.access import PLATFORM, Actor
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Unauthenticated
from melmastoon_core.inference.provenance import Digests
from melmastoon_core.staff.ports import Member, PassKind, Staff

SESSION_LIFETIME = timedelta(days=30)
_USED = "This link has been used, or has expired."


@attrs.frozen
class SignIn:
    staff: Staff
    digests: Digests
    clock: Clock

    async def link_code(self, member: Member, lifetime: timedelta) -> str:
        """Checks no role: it is for the machine's owner, and for use cases that have checked."""
        code = secrets.token_urlsafe(32)
        await self.staff.put(member, self._digest(code), self.clock.now() + lifetime)
        return code

    async def invited(self, code: str) -> Member:
        """Whom the link is for, without using it up."""
        if member := await self.staff.holder(PassKind.LINK, self._digest(code)):
            return member
        raise Unauthenticated(_USED)

    async def __call__(self, code: str) -> str:
        """Use up a link, and give the secret of a new session."""
        session = secrets.token_urlsafe(32)
        if not await self.staff.exchange(
            self._digest(code), self._digest(session), self.clock.now() + SESSION_LIFETIME
        ):
            raise Unauthenticated(_USED)
        return session

    async def actor(self, session: str) -> Actor:
        """Read afresh each time, so that a change of roles or a revocation holds at once."""
        if member := await self.staff.holder(PassKind.SESSION, self._digest(session)):
            return Actor(member.tenant_id, member.subject, member.roles)
        raise Unauthenticated("You are not signed in.")

    async def sign_out(self, session: str) -> None:
        await self.staff.end(self._digest(session))

    def form_token(self, session: str) -> str:
        """What a form carries to show that it came from one of this session's pages."""
        return self._digest(f"form {session}")

    def _digest(self, secret: str) -> str:
        return self.digests.of(PLATFORM, secret.encode(errors="replace"))
