"""Erasing content on request. Provenance holds none, so it stays whole and still verifies."""

from collections.abc import Sequence
from typing import Protocol

import attrs

from melmastoon_core.access import Actor, Role, checked_name
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.events import Event, event_name
from melmastoon_core.inference.cache import AnswerCache
from melmastoon_core.json_values import JsonObject

ERASURES = "erasures"
"""The subject of change at which every process drops the content that it holds in memory."""
MAX_IDS = 1000

Removed = dict[str, int]


@attrs.frozen
class Erased:
    id: str
    """Also the id of its event."""
    removed: Removed
    """How many of each kind of thing. A kind of which there were none is left out."""


class Erasable(Protocol):
    async def threads_of(self, tenant_id: str, customer_id: str, project_ids: Sequence[str]) -> list[str]:
        """Those of the customer's projects and of the named ones, within the tenant."""

    async def erase_part(self, tenant_id: str, thread_ids: Sequence[str], request_ids: Sequence[str]) -> Removed: ...

    async def erase_tenant(self, tenant_id: str) -> Removed: ...

    async def conclude(self, event: Event) -> None:
        """Tell every process and subscriber, and clear what deleting has left in the store's files."""


@attrs.frozen
class Erase:
    """Each step can be done twice, so an erasure that fails halfway is finished by asking again."""

    store: Erasable
    cache: AnswerCache
    clock: Clock

    async def customer(
        self, actor: Actor, customer_id: str, project_ids: Sequence[str] = (), request_ids: Sequence[str] = ()
    ) -> Erased:
        """The customer's conversations. The ids name what else is theirs, where only the caller can know that."""
        actor.require(Role.ADMIN)
        checked_name("customerId", customer_id)
        for path, ids in (("projectIds", project_ids), ("requestIds", request_ids)):
            if isinstance(ids, str) or len(ids) > MAX_IDS:
                raise InvalidInput.at(path, f"must be a list of {MAX_IDS:,} ids at most")
            for each in ids:
                checked_name(path, each)
        threads = await self.store.threads_of(actor.tenant_id, customer_id, project_ids)
        removed = await self.store.erase_part(actor.tenant_id, threads, request_ids)
        return await self._conclude(actor, "customer", removed, {"threadIds": threads, "requestIds": [*request_ids]})

    async def tenant(self, actor: Actor, confirm: str) -> Erased:
        """All the content of the actor's tenant. `confirm` is its name, against a token that was mixed up."""
        actor.require(Role.ADMIN)
        if confirm != actor.tenant_id:
            raise InvalidInput.at("confirm", "must be the name of the tenant to erase, which is the token's own")
        return await self._conclude(actor, "tenant", await self.store.erase_tenant(actor.tenant_id), {})

    async def _conclude(self, actor: Actor, whose: str, removed: Removed, which: JsonObject) -> Erased:
        erased = Erased(self.clock.new_id(), removed)
        # A cached answer names no customer, so all of the tenant's go.
        await self.cache.forget(actor.tenant_id)
        payload = {"tenantId": actor.tenant_id, "by": actor.subject, "removed": removed, **which}
        await self.store.conclude(Event(erased.id, event_name(whose, "erased"), payload))
        return erased
