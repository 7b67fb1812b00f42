"""Each night: would the shadow model serve the active prompts better, and does a waiting candidate beat its active?"""

import logging
from datetime import date

import attrs

from melmastoon_core.access import PLATFORM, Actor, Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, InvalidInput, NotFound
from melmastoon_core.evals.report import Verdict
from melmastoon_core.evals.run import EvalRun
from melmastoon_core.evals.run_eval import PlanEval, RunEval, Sitting
from melmastoon_core.prompts.evidence import Evidence
from melmastoon_core.prompts.promote_prompt import PromotePrompt
from melmastoon_core.prompts.prompt import FindPrompt, Prompt, PromptStore
from melmastoon_core.prompts.version import Stage

log = logging.getLogger(__name__)

PLATFORM_EVALS = "_platform"
"""The tenant whose provenance and budget take the nightly runs of the platform's prompts."""


@attrs.frozen(kw_only=True)
class NightlyReport:
    night: date
    runs: list[EvalRun] = attrs.Factory(list)
    proposed_review_ids: list[str] = attrs.Factory(list)
    skipped: list[str] = attrs.Factory(list)
    """What did not run, and why."""


@attrs.define
class NightlyEvals:
    store: PromptStore
    find: FindPrompt
    plan: PlanEval
    run_eval: RunEval
    evidence: Evidence
    promote: PromotePrompt
    clock: Clock
    shadow_model: str | None
    hour_utc: int
    _last_night: date | None = attrs.field(default=None, init=False)

    async def __call__(self, actor: Actor) -> NightlyReport:
        """Tonight's runs, now. Those that were made already are not made again."""
        actor.require(Role.OPERATOR)
        return await self._run()

    async def when_due(self) -> None:
        now = self.clock.now()
        if now.hour >= self.hour_utc and self._last_night != now.date():
            report = await self._run()
            self._last_night = report.night
            log.info("evals.nightly", extra={"runs": len(report.runs), "skipped": report.skipped[:20]})

    async def _run(self) -> NightlyReport:
        report = NightlyReport(night=self.clock.now().date())
        if self.shadow_model is None:
            report.skipped.append("Everything: MELMASTOON_SHADOW_MODEL is not set.")
            return report
        for owner, prompt_id in await self.store.in_use():
            scope = Scope(Actor(owner or PLATFORM_EVALS, "nightly", frozenset(Role)), platform=owner == PLATFORM)
            try:
                prompt = await self.find(owner, prompt_id)
                await self._shadow(scope, prompt, self.shadow_model, report)
                await self._candidate(scope, prompt, report)
            except (Conflict, InvalidInput, NotFound) as error:
                report.skipped.append(f"{prompt_id} of {owner or 'the platform'}: {error}")
        return report

    async def _shadow(self, scope: Scope, prompt: Prompt, model: str, report: NightlyReport) -> None:
        if prompt.active.tenant_id != prompt.owner:
            return
        sitting = await self.plan(prompt, prompt.active, model)
        if sitting.entrant.model is None:
            report.skipped.append(f"{prompt.id}: no language model follows this prompt.")
        # A tenant's version of a shared capability gets its report, but the row is not the tenant's to change.
        elif await self._wins(scope, sitting, report) and prompt.capability.tenant_id == prompt.owner:
            report.proposed_review_ids.append((await self.promote.model(scope, prompt, model)).id)

    async def _candidate(self, scope: Scope, prompt: Prompt, report: NightlyReport) -> None:
        candidate = next(each for each in prompt.versions if each.stage in (Stage.CANDIDATE, Stage.ACTIVE))
        if candidate.stage is not Stage.CANDIDATE:
            return
        sitting = await self.plan(prompt, candidate)
        earlier = [run.report for run in await self.evidence.completed(sitting) if run.night and run.report]
        # Once is enough while nothing changes: an admin who said no is not asked every night.
        if all(each.verdict is Verdict.INCONCLUSIVE for each in earlier) and await self._wins(scope, sitting, report):
            report.proposed_review_ids.append((await self.promote(scope, prompt.id, candidate.id)).id)

    async def _wins(self, scope: Scope, sitting: Sitting, report: NightlyReport) -> bool:
        run = await self.run_eval.once_a_night(scope.actor, sitting, report.night)
        if run is None or run.report is None:
            return False
        report.runs.append(run)
        result = run.report
        if result.verdict is not Verdict.PASSED or result.without_evidence or result.delta is None:
            return False
        return result.delta.value >= sitting.suite.suite.delta_promote_threshold
