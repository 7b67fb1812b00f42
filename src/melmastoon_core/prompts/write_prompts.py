"""An author's steps: lint, draft, submit, and bring back an old text. None of them changes what serves a request."""

import attrs

from melmastoon_core.access import Role, checked_name
from melmastoon_core.catalog.checks import INTERNAL
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Forbidden, InvalidInput
from melmastoon_core.prompts.errors import WrongStage
from melmastoon_core.prompts.lint.report import LintReport, PromptLintFailed
from melmastoon_core.prompts.lint_prompt import LintPrompt
from melmastoon_core.prompts.prompt import FindPrompt, Prompt, PromptStore, VersionRef
from melmastoon_core.prompts.version import PromptChanges, PromptContent, PromptVersion, Stage, Trail

MAX_NOTE_CHARS = 2000


@attrs.frozen
class WritePrompts:
    find: FindPrompt
    store: PromptStore
    lint_prompt: LintPrompt
    clock: Clock

    async def lint(self, scope: Scope, prompt_id: str, changes: PromptChanges) -> LintReport:
        """The report that `draft` would act on."""
        prompt = await self._writable(scope, prompt_id)
        return await self._lint(scope, prompt, changes.applied_to(prompt.active.content))

    async def draft(self, scope: Scope, prompt_id: str, changes: PromptChanges) -> PromptVersion:
        prompt = await self._writable(scope, prompt_id)
        if len(changes.note or "") > MAX_NOTE_CHARS:
            raise InvalidInput.at("note", f"may have {MAX_NOTE_CHARS} characters at most")
        if changes.eval_suite_id is not None:
            checked_name("evalSuiteId", changes.eval_suite_id)
        content = changes.applied_to(prompt.active.content)
        report = (await self._lint(scope, prompt, content)).require_no_block()
        return await self._add(scope, prompt, content, Stage.DRAFT, Trail(note=changes.note, lint=report))

    async def submit(self, scope: Scope, prompt_id: str, version: VersionRef) -> PromptVersion:
        """The author's review, which makes a draft a candidate. It is linted again, as the row may have changed."""
        prompt = await self._writable(scope, prompt_id)
        draft = prompt.version(version)
        if draft.stage is not Stage.DRAFT:
            raise WrongStage(f"Version {draft.number} is {draft.stage}. Only a draft can be submitted.")
        report = (await self._lint(scope, prompt, draft.content)).require_no_block()
        trail = attrs.evolve(draft.trail, lint=report, submitted_by=scope.actor.subject)
        candidate = attrs.evolve(draft, stage=Stage.CANDIDATE, trail=trail)
        if not await self.store.submit(candidate):
            raise WrongStage(f"Version {draft.number} was submitted meanwhile.")
        return candidate

    async def restore(self, scope: Scope, prompt_id: str, version: VersionRef) -> PromptVersion:
        """A new candidate with the text of a formerly active version. Promoting it needs only the approval."""
        prompt = await self._writable(scope, prompt_id)
        former = prompt.version(version)
        if not prompt.was_active(former.content) or former.content == prompt.active.content:
            raise WrongStage(f"Version {former.number} is no text to go back to: it is active now, or never was.")
        if misfits := self.lint_prompt.misfits(scope, prompt.capability, former.content, prompt.active.content):
            raise PromptLintFailed.of(misfits)
        trail = Trail(note=f"Restores version {former.number}.", submitted_by=scope.actor.subject)
        return await self._add(scope, prompt, former.content, Stage.CANDIDATE, trail)

    async def _writable(self, scope: Scope, prompt_id: str) -> Prompt:
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        if prompt.capability.key.startswith(INTERNAL) and not scope.platform:
            raise Forbidden(f"{prompt.id} is part of the gates. Only an operator, asking for the platform, changes it.")
        return prompt

    async def _lint(self, scope: Scope, prompt: Prompt, content: PromptContent) -> LintReport:
        return await self.lint_prompt(scope, prompt.capability, content, prompt.active.content)

    async def _add(
        self, scope: Scope, prompt: Prompt, content: PromptContent, stage: Stage, trail: Trail
    ) -> PromptVersion:
        return await self.store.add(
            PromptVersion(
                id=self.clock.new_id(),
                tenant_id=scope.owner,
                prompt_id=prompt.id,
                number=0,
                content=content,
                stage=stage,
                author=scope.actor.subject,
                created_at=self.clock.now(),
                trail=trail,
            )
        )
