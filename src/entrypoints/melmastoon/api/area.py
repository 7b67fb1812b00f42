"""What the library's areas share."""

import functools
from typing import TYPE_CHECKING

from melmastoon_core.access import Actor, Role

if TYPE_CHECKING:
    from melmastoon.container import Container

LIBRARY = "library"
"""The subject on record when a host names none."""


class Area:
    def __init__(self, container: "Container") -> None:
        self.container = container


@functools.lru_cache(maxsize=1024)
def host(tenant: str, subject: str = LIBRARY) -> Actor:
    """Code in the same process holds the database and the keys, so it has every role."""
    return Actor(tenant, subject, frozenset({Role.ADMIN, Role.OPERATOR}))
