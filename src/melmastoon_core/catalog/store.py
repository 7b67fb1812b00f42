"""The catalog as inference reads it, and the changes that admins make to it."""

from typing import Protocol

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.evals.suite import EvalSuite, StoredSuite
from melmastoon_core.prompts.ab_test import AbTest
from melmastoon_core.prompts.version import PromptContent, PromptVersion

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


class Versions(Protocol):
    async def by_id(self, version_id: str) -> PromptVersion | None:
        """Whoever owns it, so the id must come from our own records."""


class Shipped(Protocol):
    """What the capability folders supply, whatever admins have changed since."""

    def prompt(self, capability: Capability) -> PromptContent | None:
        """None for a capability that was registered through the API."""

    def has_code(self, capability: Capability) -> bool: ...

    def methods(self, capability: Capability) -> list[str]: ...

    def suite(self, suite_id: str) -> EvalSuite | None: ...


@attrs.frozen(kw_only=True)
class Registration:
    """A new row with its first version, which is active at once."""

    capability: Capability
    version: PromptVersion | None
    """None where a removed capability comes back with the version that it had."""
    suite: StoredSuite | None = None


@attrs.frozen(kw_only=True)
class Redefinition:
    before: Capability
    after: Capability | None
    """None removes the row. Its prompt's history stays."""


@attrs.frozen(kw_only=True)
class Activation:
    version: PromptVersion
    baseline_id: str
    """The version that it was proven against, which must still be the active one."""


CatalogChange = Registration | Redefinition | Activation | AbTest


class CatalogChanges(Protocol):
    async def commit(self, change: CatalogChange) -> None:
        """Changes take turns. Raises Conflict if what this one rests on has changed since it was read."""
