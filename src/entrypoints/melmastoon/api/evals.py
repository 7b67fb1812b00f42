from typing import Unpack

from melmastoon.api.area import LIBRARY, Area
from melmastoon.api.scope import Who
from melmastoon_adapters.codec import from_wire
from melmastoon_core.evals.nightly import PLATFORM_EVALS, NightlyReport
from melmastoon_core.evals.report import CasePair
from melmastoon_core.evals.run import EvalRun
from melmastoon_core.evals.run_eval import OnProgress
from melmastoon_core.evals.suite import EvalCase, EvalSuite, Grader
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.prompt import VersionRef


class Evals(Area):
    """Suites and graders are JSON, as in the HTTP API."""

    async def run(
        self,
        prompt: str,
        version: VersionRef = "latest",
        *,
        model: str | None = None,
        on_progress: OnProgress | None = None,
        **who: Unpack[Who],
    ) -> EvalRun:
        """Run the prompt's suite on a version, beside the active one, and return the completed run."""
        return await self.container.run_eval()(self._scope(**who), prompt, version, model, on_progress)

    async def runs(self, prompt: str | None = None, **who: Unpack[Who]) -> list[EvalRun]:
        return await self.container.read_eval_runs().latest(self._scope(**who), prompt)

    async def cases(self, run_id: str, **who: Unpack[Who]) -> list[CasePair]:
        return await self.container.read_eval_runs().cases(self._scope(**who), run_id)

    async def suite(self, suite_id: str, **who: Unpack[Who]) -> EvalSuite:
        return (await self.container.edit_suites().get(self._scope(**who), suite_id)).suite

    async def put_suite(self, suite: JsonObject, **who: Unpack[Who]) -> None:
        await self.container.edit_suites().put(self._scope(**who), from_wire(suite, EvalSuite))

    async def add_review(
        self, review_id: str, graders: list[JsonObject] | None = None, *, tenant: str, subject: str = LIBRARY
    ) -> EvalCase:
        """Make a case of an approved review. By default, it expects what the reviewer released."""
        given = None if graders is None else from_wire(graders, tuple[Grader, ...])
        return await self.container.edit_suites().add_review(self._scope(tenant, subject), review_id, given)

    async def nightly(self) -> NightlyReport:
        """Make tonight's runs now."""
        return await self.container.nightly_evals()(self._anyone(PLATFORM_EVALS))
