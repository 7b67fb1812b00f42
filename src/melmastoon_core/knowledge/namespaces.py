"""Who owns a namespace, and who may read it or write to it."""

import re

from melmastoon_core.access import DEMO_TENANT, PLATFORM, Actor, Audience, Role
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE, Shelf

_NAMESPACE = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


def owner_of(namespace: str, tenant_id: str) -> str:
    if not _NAMESPACE.fullmatch(namespace):
        raise InvalidInput.at("namespace", "must be 1 to 64 letters, digits, dots, dashes or underscores")
    return PLATFORM if namespace == GLOBAL_NAMESPACE else tenant_id


def owner_for_writing(namespace: str, actor: Actor) -> str:
    owner = owner_of(namespace, actor.tenant_id)
    actor.require(Role.OPERATOR if owner == PLATFORM else Role.AUTHOR)
    return owner


def owner_for_reading(namespace: str, actor: Actor) -> str:
    """A caller may read what the tutor would quote to it anyway."""
    owner = owner_of(namespace, actor.tenant_id)
    actor.require(Role.AUTHOR, Role.CALLER, *([Role.OPERATOR] if owner == PLATFORM else []))
    return owner


def shelf_for(audience: Audience, tenant_id: str, owner: str) -> Shelf:
    if audience is Audience.STAFF:
        return Shelf.ALL
    # The demo tenant's customers may read the manual, so that a first run has something to answer.
    return Shelf.CUSTOMERS_AND_MANUAL if (owner, tenant_id) == (PLATFORM, DEMO_TENANT) else Shelf.CUSTOMERS
