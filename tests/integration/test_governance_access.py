"""Every governance route, with each role, as another tenant, and on the platform."""

import pytest

from melmastoon.http.app import all_routes
from melmastoon_core.access import Role
from tests.support.http import served
from tests.support.triage import ACME, CASES, KEY, TRIAGE, candidate, triage_model

AUTHORS, ADMINS, REVIEWERS = {"author", "admin"}, {"admin"}, {"reviewer", "admin"}
ALLOWED = {
    "list_reviews": AUTHORS | REVIEWERS,
    "get_review": REVIEWERS,
    "decide_review": REVIEWERS,
    "make_eval_case": ADMINS,
    "run_nightly_evals": {"operator"},
    "put_approval_rules": ADMINS,
}
BY_TAG = {"Prompts": AUTHORS, "Evals": AUTHORS, "Catalog": ADMINS, "Reviews": set()}
BODIES = {
    "decide_review": {"decision": "approve"},
    "start_eval": {"promptId": KEY},
    "put_suite": {"id": KEY, "cases": CASES},
    "propose_ab_test": {"arms": [{"version": 2, "percent": 10}]},
    "import_version": {"files": {"system.md": "Flag a flood."}},
    "register_capability": {**TRIAGE, "key": "desk.other"},
    "draft_capability": {"description": "Sort requests."},
}
ROUTES = [route for route in all_routes() if route.group.tag in BY_TAG and route.path.startswith("/api/v1/ai/")]


@pytest.fixture
async def http(open_ai):
    ai = await open_ai(providers=triage_model())
    await ai.catalog.register({**TRIAGE, "reviewPolicy": {"key": "always"}}, **ACME)
    await candidate(ai)
    async with served(ai) as http:
        yield http


async def test_every_route_with_each_role_and_with_another_tenant(http):
    held = await http.ai.complete(KEY, {"text": "leak"}, **ACME)
    run = (await http.ai.evals.runs(**ACME))[0]
    ids = {"promptId": KEY, "key": KEY, "suiteId": KEY, "version": 2, "reviewId": held.review_id, "runId": run.id}

    def call(route, token, query=""):
        body = None if route.method == "GET" else BODIES.get(route.handler.__name__, {})
        return http.call(route.method, route.path.format(**ids) + query, body, token=token)

    assert len(ROUTES) > 25
    for route in sorted(ROUTES, key=lambda each: each.handler.__name__ == "put_suite"):
        name = route.handler.__name__
        stranger = await call(route, http.token("admin", tenant="zenith"))
        if name != "put_suite" and (route.path_parameters or name == "start_eval"):
            assert stranger.status_code == 404, name
        elif route.method == "GET":
            assert KEY not in stranger.text, name
        if "query" in route.hints:
            assert (await call(route, http.token("admin"), "?platform=true")).status_code == 403, name
    for route in sorted(ROUTES, key=lambda each: each.method == "DELETE"):
        name = route.handler.__name__
        for role in Role:
            status = (await call(route, http.token(role))).status_code
            assert (status != 403) == (role in ALLOWED.get(name, BY_TAG[route.group.tag])), (name, role, status)
            assert status != 500, name


async def test_each_kind_of_review_has_its_own_readers_and_deciders(http):
    review = await http.ai.prompts.promote(KEY, 2, **ACME)
    await http.ai.complete(KEY, {"text": "leak"}, **ACME)
    for role, kind in [("author", "promotion"), ("reviewer", "output")]:
        token = http.token(role)
        inbox = (await http.call("GET", "/api/v1/ai/reviews", token=token)).json()
        assert [(each["kind"], each["draft"]) for each in inbox["items"]] == [(kind, None)]
        decision = await http.call(
            "POST", f"/api/v1/ai/reviews/{review.id}/decision", {"decision": "approve"}, token=token
        )
        assert decision.status_code == 403


async def test_a_caller_cannot_run_the_internal_capabilities(http):
    for listed in await http.ai.capabilities(**ACME):
        if listed.key.startswith("internal."):
            body = {"capabilityKey": listed.key, "inputs": listed.example}
            assert (await http.call("POST", "/api/v1/ai/complete", body, token=http.token("caller"))).status_code == 403


async def test_an_author_may_add_to_a_suite_but_not_weaken_it(http):
    async def put(**suite):
        path = f"/api/v1/ai/eval-suites/{KEY}"
        return (await http.call("PUT", path, {"id": KEY, **suite}, token=http.token("author"))).status_code

    assert await put(cases=CASES[1:]) == await put(cases=CASES, passThreshold=0.1) == 403
    assert await put(cases=[*CASES, {**CASES[0], "id": "more"}]) == 200
