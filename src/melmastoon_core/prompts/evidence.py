"""What a candidate must show before an admin is asked, and again when the admin answers."""

import attrs

from melmastoon_core.catalog.scope import Scope
from melmastoon_core.evals.errors import NoSuite
from melmastoon_core.evals.report import Verdict
from melmastoon_core.evals.run import EvalRun, EvalRuns
from melmastoon_core.evals.run_eval import PlanEval, Sitting
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.errors import EvalRequired, WrongStage
from melmastoon_core.prompts.lint.report import PromptLintFailed
from melmastoon_core.prompts.lint_prompt import LintPrompt
from melmastoon_core.prompts.prompt import Prompt
from melmastoon_core.prompts.version import PromptVersion, Proof, Stage


@attrs.frozen
class Evidence:
    lint: LintPrompt
    plan: PlanEval
    runs: EvalRuns

    async def for_candidate(self, scope: Scope, prompt: Prompt, version: PromptVersion) -> JsonObject:
        """As the approver is shown it. Raises where there is none."""
        if version.stage is not Stage.CANDIDATE:
            raise WrongStage(f"Version {version.number} is {version.stage}. Only a submitted draft can go live.")
        if misfits := self.lint.misfits(scope, prompt.capability, version.content, prompt.active.content):
            raise PromptLintFailed.of(misfits)
        if prompt.was_active(version.content):
            return {**_version(version), "proof": Proof.RESTORED.value, "eval": None}
        return await self.from_eval(prompt, version)

    async def from_eval(self, prompt: Prompt, version: PromptVersion, model: str | None = None) -> JsonObject:
        try:
            sitting = await self.plan(prompt, version, model)
        except NoSuite as error:
            raise EvalRequired(error.detail) from None
        reports = [(run, run.report) for run in await self.completed(sitting) if run.report is not None]
        if not reports:
            raise EvalRequired(
                f"Version {version.number} has no eval with the present suite and model, "
                f"against the active version {prompt.active.number}. Run one."
            )
        # The last word counts, unless it was no word at all.
        run, report = next((each for each in reports if each[1].verdict is not Verdict.INCONCLUSIVE), reports[0])
        if report.verdict is not Verdict.PASSED:
            raise EvalRequired(f"The eval of version {version.number} is {report.verdict}. {report.reason}")
        stored, active = sitting.suite, prompt.active
        shown = {
            "runId": run.id,
            "model": run.trial.model,
            "baselineModel": run.trial.baseline_model,
            "passRate": report.pass_rate,
            "baselinePassRate": report.baseline_pass_rate,
            "delta": attrs.asdict(report.delta) if report.delta else None,
            "suite": {
                "id": stored.suite.id,
                "digest": run.trial.suite_digest,
                "cases": len(stored.suite.cases),
                "passThreshold": stored.suite.pass_threshold,
                "changedBy": stored.changed_by,
                "changedSinceActive": bool(
                    stored.changed_at and stored.changed_at > (active.trail.activated_at or active.created_at)
                ),
            },
        }
        return {**_version(version), "proof": Proof.EVALUATED.value, "eval": shown}

    async def completed(self, sitting: Sitting) -> list[EvalRun]:
        runs = await self.runs.latest(sitting.prompt.owner, sitting.prompt.id, sitting.trial.version_id)
        return [run for run in runs if run.trial == sitting.trial and run.report is not None]


def basis(evidence: JsonObject) -> list[str | None]:
    """What an approver relies on. A later run on the same basis may stand in for the one that was shown."""
    shown = evidence["eval"]
    return [shown["suite"]["digest"], shown["model"], shown["baselineModel"]] if shown else []


def _version(version: PromptVersion) -> JsonObject:
    return {"versionId": version.id, "number": version.number, "author": version.author, "note": version.trail.note}
