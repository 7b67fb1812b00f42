"""Whom the library's governance calls act for."""

from typing import NotRequired, TypedDict

from melmastoon.api.area import LIBRARY, host
from melmastoon_core.catalog.scope import Scope


class Who(TypedDict):
    tenant: str
    subject: NotRequired[str]
    """The person on record as the author or the approver."""
    platform: NotRequired[bool]
    """Act on what all tenants share."""


def scope_of(tenant: str, subject: str = LIBRARY, platform: bool = False) -> Scope:
    return Scope(host(tenant, subject), platform)
