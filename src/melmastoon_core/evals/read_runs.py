import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.errors import NotFound
from melmastoon_core.evals.report import CasePair
from melmastoon_core.evals.run import EvalRun, EvalRuns


@attrs.frozen
class ReadEvalRuns:
    runs: EvalRuns

    async def latest(self, scope: Scope, prompt_id: str | None = None) -> list[EvalRun]:
        scope.require(Role.AUTHOR)
        return await self.runs.latest(scope.owner, prompt_id)

    async def one(self, scope: Scope, run_id: str) -> EvalRun:
        scope.require(Role.AUTHOR)
        if run := await self.runs.get(scope.owner, run_id):
            return run
        raise NotFound("There is no such eval run.")

    async def cases(self, scope: Scope, run_id: str) -> list[CasePair]:
        """Each case's output beside the baseline's."""
        return await self.runs.results(scope.owner, (await self.one(scope, run_id)).id)
