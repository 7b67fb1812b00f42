import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.prompts.diff import PromptDiff, diff
from melmastoon_core.prompts.prompt import FindPrompt, Prompt, VersionRef
from melmastoon_core.prompts.version import PromptVersion


@attrs.frozen(kw_only=True)
class PromptHistory:
    prompt_id: str
    capability_key: str
    active_version_id: str
    eval_suite_id: str
    """The suite that gates the next version."""
    versions: list[PromptVersion]
    """The tenant's own, latest first, and then the platform's."""


@attrs.frozen
class ReadPrompts:
    find: FindPrompt

    async def history(self, scope: Scope, prompt_id: str) -> PromptHistory:
        prompt = await self._prompt(scope, prompt_id)
        return PromptHistory(
            prompt_id=prompt.id,
            capability_key=prompt.capability.key,
            active_version_id=prompt.active.id,
            eval_suite_id=prompt.suite_id,
            versions=prompt.versions,
        )

    async def version(self, scope: Scope, prompt_id: str, version: VersionRef) -> PromptVersion:
        return (await self._prompt(scope, prompt_id)).version(version)

    async def diff(
        self, scope: Scope, prompt_id: str, version: VersionRef, against: VersionRef = "active"
    ) -> PromptDiff:
        prompt = await self._prompt(scope, prompt_id)
        return diff(prompt.version(against), prompt.version(version))

    async def _prompt(self, scope: Scope, prompt_id: str) -> Prompt:
        scope.require(Role.AUTHOR)
        return await self.find(scope.owner, prompt_id)
