"""A prompt as one owner sees it: its capability and its versions."""

from typing import Protocol

import attrs

from melmastoon_core.access import PLATFORM, checked_name
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.store import Catalog
from melmastoon_core.errors import NotFound
from melmastoon_core.prompts.version import PromptContent, PromptVersion, Stage

VersionRef = int | str
"""A version's number, its id, `active` or `latest`."""

_PROVEN = (Stage.ACTIVE, Stage.RETIRED)


class PromptStore(Protocol):
    async def versions(self, tenant_id: str, prompt_id: str) -> list[PromptVersion]:
        """The tenant's own, latest first, and then those of the platform that are or were active."""

    async def in_use(self) -> list[tuple[str, str]]:
        """The owner and id of every prompt with an active version or a candidate."""

    async def add(self, version: PromptVersion) -> PromptVersion:
        """With the next free number, however many authors write at once."""

    async def submit(self, version: PromptVersion) -> bool:
        """Store the version's trail and make it a candidate. False if it is no draft."""


@attrs.frozen
class Prompt:
    owner: str
    capability: Capability
    versions: list[PromptVersion]

    @property
    def id(self) -> str:
        return self.capability.prompt_id

    @property
    def active(self) -> PromptVersion:
        return next(each for each in self.versions if each.stage is Stage.ACTIVE)

    @property
    def suite_id(self) -> str:
        """The active version names the suite that gates the next, so no candidate picks its own examiner."""
        return self.active.content.eval_suite_id or self.capability.eval_suite_id or self.id

    def version(self, ref: VersionRef) -> PromptVersion:
        if ref == "active":
            return self.active
        if ref == "latest":
            newest = self.versions[0]
            return self.active if newest.stage is Stage.RETIRED else newest
        for version in self.versions:
            if str(ref) in (version.id, str(version.number)):
                return version
        raise NotFound(f"{self.id} has no such version.")

    def was_active(self, content: PromptContent) -> bool:
        return any(each.stage in _PROVEN and each.content == content for each in self.versions)


@attrs.frozen
class FindPrompt:
    catalog: Catalog
    store: PromptStore

    async def __call__(self, owner: str, prompt_id: str) -> Prompt:
        """By its id, or by its capability's key. The use case that calls it has checked the roles."""
        capability = await self.catalog.capability(owner, checked_name("promptId", prompt_id))
        if capability is None:
            capability = next((c for c in await self.catalog.capabilities(owner) if c.prompt_id == prompt_id), None)
        if capability is None:
            raise NotFound(f"There is no prompt {prompt_id!r}.")
        versions = await self.store.versions(owner, capability.prompt_id)
        if capability.tenant_id != PLATFORM:
            versions = [each for each in versions if each.tenant_id == owner]
        return Prompt(owner, capability, versions)
