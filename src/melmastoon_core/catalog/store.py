"""The catalog as inference reads it."""

from typing import Protocol

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.prompts.version import PromptVersion

CATALOG = "catalog"
"""The subject of change for capabilities, active prompts and A/B arms."""


@attrs.frozen
class Arm:
    """A prompt version and its share of the traffic. The name is None outside an A/B test."""

    name: str | None
    weight: int
    version: PromptVersion


class Catalog(Protocol):
    async def capabilities(self, tenant_id: str) -> list[Capability]:
        """The platform's and the tenant's own, by key. The tenant's wins where both have a key."""

    async def capability(self, tenant_id: str, key: str) -> Capability | None: ...

    async def arms(self, tenant_id: str, prompt_id: str) -> list[Arm]:
        """What serves the prompt, the active version first: the tenant's own route, or else the platform's."""
