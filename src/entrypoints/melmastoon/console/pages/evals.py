from aiohttp import web

from melmastoon.console.pages.prompts import REFUSALS
from melmastoon.console.templating import as_json
from melmastoon.console.visit import Pages, Visit
from melmastoon_adapters import codec
from melmastoon_core.errors import InvalidInput, NotFound
from melmastoon_core.evals.suite import EvalSuite

pages = Pages()
_MAX_SHOWN = 200


@pages.get("/prompts/{key}/evals/{run_id}")
async def eval_run(visit: Visit, key: str, run_id: str) -> web.Response:
    runs = visit.container.read_eval_runs()
    run = await runs.one(visit.scope, run_id)
    cases = await runs.cases(visit.scope, run_id)
    # What differs from the baseline comes first, and then what fails.
    cases.sort(key=lambda case: (case.result.passed == (case.baseline or case.result).passed, case.result.passed))
    version = await visit.container.read_prompts().version(visit.scope, key, run.trial.version_id)
    return visit.render("eval_run.html", key=key, run=run, version=version, cases=cases[:_MAX_SHOWN])


@pages.get("/prompts/{key}/suite")
async def suite(visit: Visit, key: str) -> web.Response:
    history = await visit.container.read_prompts().history(visit.scope, key)
    try:
        found = (await visit.container.edit_suites().get(visit.scope, history.eval_suite_id)).suite
    except NotFound:
        found = EvalSuite(id=history.eval_suite_id, cases=())
    return visit.render("suite.html", key=key, text=as_json(found))


@pages.post("/prompts/{key}/suite")
async def save_suite(visit: Visit, key: str) -> web.Response:
    try:
        changed = codec.from_wire(visit.json("suite"), EvalSuite)
        suite_id = (await visit.container.read_prompts().history(visit.scope, key)).eval_suite_id
        if changed.id != suite_id:
            raise InvalidInput.at("id", f"must stay {suite_id}, the suite that gates this prompt")
        await visit.container.edit_suites().put(visit.scope, changed)
    except REFUSALS as error:
        return visit.render("suite.html", key=key, text=visit.text("suite"), error=error)
    return visit.redirect(f"/prompts/{key}", f"The suite is saved, with {len(changed.cases)} cases.")


@pages.post("/reviews/{review_id}/case")
async def add_case(visit: Visit, review_id: str) -> web.Response:
    case = await visit.container.edit_suites().add_review(visit.scope, review_id)
    return visit.redirect(f"/reviews/{review_id}", f"It is now the eval case {case.id}.")
