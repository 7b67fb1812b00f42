"""A prompt and its suite, out to a team's repository and back."""

import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.evals.edit_suites import EditSuites
from melmastoon_core.evals.run import Suites
from melmastoon_core.evals.suite import EvalSuite
from melmastoon_core.prompts.prompt import FindPrompt, VersionRef
from melmastoon_core.prompts.version import PromptChanges, PromptContent, PromptVersion, Stage
from melmastoon_core.prompts.write_prompts import WritePrompts


@attrs.frozen
class Imported:
    version: PromptVersion
    """A new draft, or the version that has this text already."""
    drafted: bool
    suite_changed: bool


@attrs.frozen
class TransferPrompts:
    find: FindPrompt
    write: WritePrompts
    suites: Suites
    edit_suites: EditSuites

    async def export(
        self, scope: Scope, prompt_id: str, version: VersionRef = "active"
    ) -> tuple[PromptContent, EvalSuite | None]:
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        stored = await self.suites.get(scope.owner, prompt.suite_id)
        return prompt.version(version).content, stored.suite if stored else None

    async def import_(self, scope: Scope, prompt_id: str, changes: PromptChanges, suite: EvalSuite | None) -> Imported:
        """Nothing goes live, and importing the same files again adds nothing."""
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        earlier = await self.edit_suites.check(scope, suite) if suite else None
        wanted = _as_saved(changes.applied_to(prompt.active.content))
        waiting = (each for each in prompt.versions if each.stage in (Stage.DRAFT, Stage.CANDIDATE))
        same = next((each for each in (prompt.active, *waiting) if _as_saved(each.content) == wanted), None)
        version = same or await self.write.draft(scope, prompt_id, changes)
        suite_changed = suite is not None and (earlier is None or earlier.suite != suite)
        if suite is not None and suite_changed:
            await self.edit_suites.put(scope, suite)
        return Imported(version, drafted=same is None, suite_changed=suite_changed)


def _as_saved(content: PromptContent) -> PromptContent:
    """Editors and git change line endings, which is no change of the prompt."""
    system, template = (text.replace("\r\n", "\n").rstrip("\n") for text in (content.system, content.user_template))
    return attrs.evolve(content, system=system, user_template=template)
