import attrs

from melmastoon.http.routing import Body, Call, Items, Routes
from melmastoon.http.scope import ScopeQuery
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.errors import InvalidInput
from melmastoon_core.evals.nightly import NightlyReport
from melmastoon_core.evals.report import CasePair
from melmastoon_core.evals.run import EvalRun
from melmastoon_core.evals.suite import EvalCase, EvalSuite, Grader, StoredSuite

routes = Routes("Evals")


class EvalBody(Body):
    prompt_id: str
    version: int | str = "latest"
    model: str | None = None


class RunsQuery(ScopeQuery):
    prompt_id: str | None = None


@attrs.frozen
class CaseBody:
    graders: tuple[Grader, ...] | None = None


@routes.post("/api/v1/ai/evals", status=202)
async def start_eval(call: Call, query: ScopeQuery, body: EvalBody) -> EvalRun:
    """Run a prompt's suite on a version, beside the active one. Poll the run for its progress and its report."""
    return await call.container.run_eval().start(query.scope(call), body.prompt_id, body.version, body.model)


@routes.get("/api/v1/ai/evals")
async def list_evals(call: Call, query: RunsQuery) -> Items[EvalRun]:
    """The last 200 runs, latest first."""
    return Items(await call.container.read_eval_runs().latest(query.scope(call), query.prompt_id))


@routes.get("/api/v1/ai/evals/{runId}")
async def get_eval(call: Call, run_id: str, query: ScopeQuery) -> EvalRun:
    """A run's progress, and then its report."""
    return await call.container.read_eval_runs().one(query.scope(call), run_id)


@routes.get("/api/v1/ai/evals/{runId}/cases")
async def get_eval_cases(call: Call, run_id: str, query: ScopeQuery) -> Items[CasePair]:
    """Each case's result beside the baseline's."""
    return Items(await call.container.read_eval_runs().cases(query.scope(call), run_id))


@routes.post("/api/v1/ai/nightly-evals")
async def run_nightly_evals(call: Call) -> NightlyReport:
    """Make tonight's runs now, and answer when they are done. For an operator."""
    return await call.container.nightly_evals()(call.actor)


@routes.get("/api/v1/ai/eval-suites/{suiteId}")
async def get_suite(call: Call, suite_id: str, query: ScopeQuery) -> StoredSuite:
    """A suite, and who last changed it."""
    return await call.container.edit_suites().get(query.scope(call), suite_id)


@routes.put("/api/v1/ai/eval-suites/{suiteId}")
async def put_suite(call: Call, suite_id: str, query: ScopeQuery, body: EvalSuite) -> StoredSuite:
    """Create or replace a suite. An author may add cases; any other change needs an admin."""
    if body.id != suite_id:
        raise InvalidInput.at("id", "must be the id in the path")
    return await call.container.edit_suites().put(query.scope(call), body)


@routes.post("/api/v1/ai/reviews/{reviewId}/eval-case", status=201)
async def make_eval_case(call: Call, review_id: str, body: CaseBody) -> EvalCase:
    """Add an approved or corrected review to its capability's suite. It needs the roles reviewer and author."""
    return await call.container.edit_suites().add_review(Scope(call.actor), review_id, body.graders)
