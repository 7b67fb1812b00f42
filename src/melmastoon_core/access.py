"""Who is asking, and what they may do."""

import re
from datetime import datetime
from enum import StrEnum

import attrs

from melmastoon_core.errors import Forbidden, InvalidInput

# The owner of what all tenants share. No token can name it, since a tenant's name is never empty.
PLATFORM = ""
DEMO_TENANT = "demo"

_NAME = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,200}")


class Role(StrEnum):
    CALLER = "caller"
    REVIEWER = "reviewer"
    AUTHOR = "author"
    ADMIN = "admin"
    EDGE = "edge"
    OPERATOR = "operator"


class Audience(StrEnum):
    """Who will read an answer. It decides which documents the answer may draw on."""

    STAFF = "staff"
    CUSTOMER = "customer"


def checked_name(path: str, name: str) -> str:
    """An id chosen by someone else: a tenant's, a customer's, a project's or a document's."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InvalidInput.at(path, "must be text of 1 to 200 characters, with no control characters")
    return name


def _with_implied(roles: frozenset[Role]) -> frozenset[Role]:
    return roles | {Role.CALLER, Role.REVIEWER, Role.AUTHOR} if Role.ADMIN in roles else frozenset(roles)


@attrs.frozen
class Actor:
    """A member of staff, or a service, acting within one tenant."""

    tenant_id: str
    subject: str
    roles: frozenset[Role] = attrs.field(converter=_with_implied)

    def __attrs_post_init__(self) -> None:
        checked_name("tenant", self.tenant_id)
        checked_name("subject", self.subject)

    def require(self, *any_of: Role) -> None:
        if self.roles.isdisjoint(any_of):
            raise Forbidden(f"This needs the role {' or '.join(any_of)}.")


@attrs.frozen
class Customer:
    id: str
    token_expires_at: datetime
