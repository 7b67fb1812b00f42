"""Runs a suite on a version, and on the active one beside it."""

import asyncio
import contextlib
import hashlib
import logging
from collections.abc import Callable
from datetime import date

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import RateLimited, Unavailable
from melmastoon_core.evals.entrant import Entrant, Entrants
from melmastoon_core.evals.errors import NoSuite
from melmastoon_core.evals.report import CasePair, report
from melmastoon_core.evals.run import EvalRun, EvalRuns, RunStatus, Suites, Trial
from melmastoon_core.evals.suite import StoredSuite
from melmastoon_core.evals.try_case import TryCase
from melmastoon_core.json_values import Json
from melmastoon_core.prompts.prompt import FindPrompt, Prompt, VersionRef
from melmastoon_core.prompts.version import PromptVersion

log = logging.getLogger(__name__)
OnProgress = Callable[[int, int], None]
"""Gets the cases done, and their total."""

MAX_RUNNING_PER_TENANT = 4
_PROGRESS_S = 0.5


@attrs.frozen(kw_only=True)
class Sitting:
    prompt: Prompt
    entrant: Entrant
    baseline: Entrant | None
    """None where the active version sits alone, on the model that serves it."""
    suite: StoredSuite
    trial: Trial


@attrs.frozen
class PlanEval:
    entrants: Entrants
    suites: Suites
    json: Json

    async def __call__(self, prompt: Prompt, version: PromptVersion, model: str | None = None) -> Sitting:
        stored = await self.suites.get(prompt.owner, prompt.suite_id)
        if stored is None:
            raise NoSuite(f"{prompt.id} has no eval suite. Store one under the id {prompt.suite_id}.")
        active = await self.entrants.as_served(prompt.owner, prompt.capability, prompt.active)
        entrant = await self.entrants.as_served(prompt.owner, prompt.capability, version)
        if model is not None and self.entrants.follows_prompts(prompt.capability):
            entrant = entrant.on(self.entrants.model(model))
        baseline = None if version.id == prompt.active.id and entrant.model == active.model else active
        trial = Trial(
            version_id=version.id,
            model=entrant.model_name,
            baseline_version_id=prompt.active.id if baseline else None,
            baseline_model=active.model_name if baseline else None,
            suite_id=stored.suite.id,
            suite_digest=hashlib.sha256(self.json.dumps(attrs.asdict(stored.suite))).hexdigest(),
        )
        return Sitting(prompt=prompt, entrant=entrant, baseline=baseline, suite=stored, trial=trial)


@attrs.frozen
class RunEval:
    find: FindPrompt
    plan: PlanEval
    try_case: TryCase
    runs: EvalRuns
    clock: Clock
    concurrency: int
    judge_model: str | None
    _under_way: set[asyncio.Task[None]] = attrs.field(factory=set, init=False)

    async def __call__(
        self,
        scope: Scope,
        prompt_id: str,
        version: VersionRef = "latest",
        model: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> EvalRun:
        """Returns the completed run."""
        return await self._sit(scope.actor, *await self._begin(scope, prompt_id, version, model), on_progress)

    async def start(
        self, scope: Scope, prompt_id: str, version: VersionRef = "latest", model: str | None = None
    ) -> EvalRun:
        """Returns at once. The stored run shows the progress."""
        run, sitting = await self._begin(scope, prompt_id, version, model)

        async def unattended() -> None:
            try:
                await self._sit(scope.actor, run, sitting, None)
            except Exception:
                log.exception("eval.failed", extra={"run_id": run.id})

        task = asyncio.create_task(unattended())
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return run

    async def once_a_night(self, actor: Actor, sitting: Sitting, night: date) -> EvalRun | None:
        """None if it has run that night, in whichever process."""
        run = attrs.evolve(self._new_run(actor, sitting), night=night)
        return await self._sit(actor, run, sitting, None) if await self.runs.begin(run) else None

    async def close(self) -> None:
        for task in self._under_way:
            task.cancel()
        await asyncio.gather(*self._under_way, return_exceptions=True)

    async def _begin(
        self, scope: Scope, prompt_id: str, version: VersionRef, model: str | None
    ) -> tuple[EvalRun, Sitting]:
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        sitting = await self.plan(prompt, prompt.version(version), model)
        if await self.runs.running(scope.owner) >= MAX_RUNNING_PER_TENANT:
            raise RateLimited(f"{MAX_RUNNING_PER_TENANT} evals are running. Wait for one to end.")
        run = self._new_run(scope.actor, sitting)
        await self.runs.begin(run)
        return run, sitting

    def _new_run(self, actor: Actor, sitting: Sitting) -> EvalRun:
        return EvalRun(
            id=self.clock.new_id(),
            tenant_id=sitting.prompt.owner,
            prompt_id=sitting.prompt.id,
            version_number=sitting.entrant.binding.prompt.number,
            trial=sitting.trial,
            total=len(sitting.suite.suite.cases),
            started_by=actor.subject,
            started_at=self.clock.now(),
        )

    async def _sit(self, actor: Actor, run: EvalRun, sitting: Sitting, on_progress: OnProgress | None) -> EvalRun:
        suite, entrant, baseline = sitting.suite.suite, sitting.entrant, sitting.baseline
        waiting = iter(suite.cases)
        pairs: dict[str, CasePair] = {}

        async def work() -> None:
            # One judge for both sides, and not the model on trial where there is another.
            judge = self.plan.entrants.model(self.judge_model) if self.judge_model else (baseline or entrant).model
            for case in waiting:
                result = await self.try_case(actor, entrant, case, judge)
                before = await self.try_case(actor, baseline, case, judge) if baseline else None
                pairs[case.id] = CasePair(case.id, result, before)
                if on_progress is not None:
                    on_progress(len(pairs), run.total)

        # A model on the user's own machine answers one at a time, and the rest would time out in its queue.
        is_local = any(each and each.model and each.model.local for each in (entrant, baseline))
        workers = [asyncio.create_task(work()) for _ in range(min(2 if is_local else self.concurrency, run.total))]
        everyone = asyncio.gather(*workers)
        try:
            while not (await asyncio.wait([everyone], timeout=_PROGRESS_S))[0]:
                with contextlib.suppress(Unavailable):
                    await self.runs.update(attrs.evolve(run, done=len(pairs)))
            await everyone
        except BaseException:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(everyone, *workers, return_exceptions=True)
            await self.runs.update(self._ended(run, RunStatus.INTERRUPTED, len(pairs)))
            raise
        results = [pairs[case.id] for case in suite.cases]
        summary = report(results, suite.pass_threshold, has_model=entrant.model is not None)
        run = attrs.evolve(self._ended(run, RunStatus.COMPLETED, run.total), report=summary)
        await self.runs.complete(run, results)
        return run

    def _ended(self, run: EvalRun, status: RunStatus, done: int) -> EvalRun:
        return attrs.evolve(run, status=status, done=done, ended_at=self.clock.now())
