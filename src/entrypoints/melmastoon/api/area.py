"""What the library's areas share."""

import functools
from typing import TYPE_CHECKING

from melmastoon_core.access import Actor, Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.errors import Forbidden

if TYPE_CHECKING:
    from melmastoon.container import Container

LIBRARY = "library"
"""The subject on record when a host names none."""


class Area:
    def __init__(self, container: "Container", caller: Actor | None = None) -> None:
        """With `caller`, the methods serve a remote client, and have the rights of its token alone."""
        self.container = container
        self._caller = caller

    def _actor(self, tenant: str, subject: str = LIBRARY) -> Actor:
        if (caller := self._caller) is None:
            return host(tenant, subject)
        if tenant != caller.tenant_id:
            raise Forbidden(f"The call names the tenant {tenant!r}, but its token is for {caller.tenant_id!r}.")
        if subject not in (LIBRARY, caller.subject):
            raise Forbidden(f"The call names the subject {subject!r}, but its token is for {caller.subject!r}.")
        return caller

    def _anyone(self, tenant: str = LIBRARY) -> Actor:
        """For a call that names no tenant."""
        return self._caller or host(tenant)

    def _scope(self, tenant: str, subject: str = LIBRARY, platform: bool = False) -> Scope:
        return Scope(self._actor(tenant, subject), platform)


@functools.lru_cache(maxsize=1024)
def host(tenant: str, subject: str = LIBRARY) -> Actor:
    """Code in the same process holds the database and the keys, so it has every role."""
    return Actor(tenant, subject, frozenset({Role.ADMIN, Role.OPERATOR}))
