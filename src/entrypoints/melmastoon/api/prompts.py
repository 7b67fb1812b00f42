from collections.abc import Mapping
from typing import Unpack

from melmastoon.api.area import Area
from melmastoon.api.scope import Who
from melmastoon_adapters.codec import from_wire
from melmastoon_adapters.prompt_files import from_files, to_files
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.ab_reports import AbReport
from melmastoon_core.prompts.approval_rules import ApprovalRules
from melmastoon_core.prompts.diff import PromptDiff
from melmastoon_core.prompts.lint.report import LintReport
from melmastoon_core.prompts.prompt import VersionRef
from melmastoon_core.prompts.transfer import Imported
from melmastoon_core.prompts.version import PromptChanges, PromptVersion
from melmastoon_core.reviews.review import Review


class Prompts(Area):
    """`changes` are JSON, as in the HTTP API. A version is its number, its id, `active` or `latest`."""

    async def versions(self, prompt: str, **who: Unpack[Who]) -> list[PromptVersion]:
        """Latest first."""
        return (await self.container.read_prompts().history(self._scope(**who), prompt)).versions

    async def version(self, prompt: str, version: VersionRef = "active", **who: Unpack[Who]) -> PromptVersion:
        return await self.container.read_prompts().version(self._scope(**who), prompt, version)

    async def diff(
        self, prompt: str, version: VersionRef = "latest", against: VersionRef = "active", **who: Unpack[Who]
    ) -> PromptDiff:
        return await self.container.read_prompts().diff(self._scope(**who), prompt, version, against)

    async def lint(self, prompt: str, changes: JsonObject, **who: Unpack[Who]) -> LintReport:
        return await self.container.write_prompts().lint(self._scope(**who), prompt, from_wire(changes, PromptChanges))

    async def draft(self, prompt: str, changes: JsonObject, **who: Unpack[Who]) -> PromptVersion:
        """Fields that are left out carry over from the active version."""
        return await self.container.write_prompts().draft(self._scope(**who), prompt, from_wire(changes, PromptChanges))

    async def submit(self, prompt: str, version: VersionRef, **who: Unpack[Who]) -> PromptVersion:
        """The author's review, which makes a draft a candidate."""
        return await self.container.write_prompts().submit(self._scope(**who), prompt, version)

    async def restore(self, prompt: str, version: VersionRef, **who: Unpack[Who]) -> PromptVersion:
        """A new candidate with a formerly active text. Promoting it needs no eval."""
        return await self.container.write_prompts().restore(self._scope(**who), prompt, version)

    async def promote(self, prompt: str, version: VersionRef, **who: Unpack[Who]) -> Review:
        """Approving the review that this opens makes the version active."""
        return await self.container.promote_prompt()(self._scope(**who), prompt, version)

    async def ab_test(self, prompt: str, percents: Mapping[VersionRef, int], **who: Unpack[Who]) -> Review:
        """Approving the review that this opens gives each candidate its share. The active version keeps the rest."""
        return await self.container.promote_prompt().ab_test(self._scope(**who), prompt, list(percents.items()))

    async def ab_reports(self, prompt: str, **who: Unpack[Who]) -> list[AbReport]:
        return await self.container.ab_reports()(self._scope(**who), prompt)

    async def stop_ab_test(self, prompt: str, **who: Unpack[Who]) -> None:
        await self.container.ab_reports().stop(self._scope(**who), prompt)

    async def require_second_person(self, required: bool = True, **who: Unpack[Who]) -> None:
        await self.container.approval_rules().put(self._scope(**who), ApprovalRules(second_person=required))

    async def export_files(self, prompt: str, version: VersionRef = "active", **who: Unpack[Who]) -> dict[str, str]:
        """The text of each file, by its name."""
        return to_files(*await self.container.transfer_prompts().export(self._scope(**who), prompt, version))

    async def import_files(self, prompt: str, files: Mapping[str, str], **who: Unpack[Who]) -> Imported:
        return await self.container.transfer_prompts().import_(self._scope(**who), prompt, *from_files(files))
