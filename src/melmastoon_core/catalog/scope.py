"""Whose catalog, prompts and reviews an action is about."""

import attrs

from melmastoon_core.access import PLATFORM, Actor, Role


@attrs.frozen
class Scope:
    """The actor's own tenant, unless the platform is asked for: an operator never changes it by accident."""

    actor: Actor
    platform: bool = False

    @property
    def owner(self) -> str:
        return PLATFORM if self.platform else self.actor.tenant_id

    def has(self, *any_of: Role) -> bool:
        return not self.actor.roles.isdisjoint((Role.OPERATOR,) if self.platform else any_of)

    def require(self, *any_of: Role) -> None:
        self.actor.require(*((Role.OPERATOR,) if self.platform else any_of))
