from datetime import timedelta

from melmastoon.api.area import LIBRARY, Area
from melmastoon_core.access import Actor, Role, checked_name

_AN_HOUR = timedelta(hours=1)


class Tokens(Area):
    """For the callers of the routes and sockets that this instance serves."""

    def staff(self, *roles: Role | str, tenant: str, subject: str = LIBRARY, lifetime: timedelta = _AN_HOUR) -> str:
        return self.container.tokens().for_staff(Actor(tenant, subject, frozenset(map(Role, roles))), lifetime)

    def customer(self, customer: str, *, lifetime: timedelta = _AN_HOUR) -> str:
        return self.container.tokens().for_customer(checked_name("customer", customer), lifetime)
