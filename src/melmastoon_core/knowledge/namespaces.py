"""Who owns a namespace, and who may write to it."""

import re

from melmastoon_core.access import PLATFORM, Actor, Role
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE

_NAMESPACE = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


def owner_of(namespace: str, tenant_id: str) -> str:
    if not _NAMESPACE.fullmatch(namespace):
        raise InvalidInput.at("namespace", "must be 1 to 64 letters, digits, dots, dashes or underscores")
    return PLATFORM if namespace == GLOBAL_NAMESPACE else tenant_id


def owner_for_writing(namespace: str, actor: Actor) -> str:
    owner = owner_of(namespace, actor.tenant_id)
    actor.require(Role.OPERATOR if owner == PLATFORM else Role.AUTHOR)
    return owner
