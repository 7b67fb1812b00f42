import json
import re

import jwt
import pytest

from melmastoon.http.app import all_routes
from melmastoon.http.routing import MAX_BODY_BYTES
from melmastoon_core.json_values import MAX_NESTING
from tests.support.engine import HELLO, KEY, cut_off, down, engine, reply
from tests.support.http import served

COMPLETE = "/api/v1/ai/complete"
BODY = {"capabilityKey": KEY, "inputs": HELLO}
SECRET = "s" * 32


@pytest.fixture
async def api(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[reply("hi there, guest")], jwt_staff_secret=SECRET)
    async with served(ai) as api:
        api.gemini = gemini
        yield api


def events(response):
    return [(name, json.loads(data)) for name, data in re.findall(r"event: (\w+)\ndata: (.*)\n\n", response.text)]


async def test_an_answer_its_request_and_its_record_agree_and_belong_to_one_tenant(api):
    response = await api.call("POST", COMPLETE, BODY)
    answer = response.json()
    assert (response.status_code, answer["status"], answer["output"]) == (200, "completed", reply("hi there, guest"))
    assert response.headers["X-RateLimit-Limit"] == "6000"
    paths = f"/api/v1/ai/requests/{answer['requestId']}", f"/api/v1/ai/provenance/{answer['provenance']['id']}"
    assert [(await api.call("GET", path)).json() for path in paths] == [answer, answer["provenance"]]
    assert [(await api.call("GET", path, token=api.token(tenant="other"))).status_code for path in paths] == [404, 404]


async def test_headers_bypass_the_cache_and_replay(api):
    async def post(**headers):
        return (await api.call("POST", COMPLETE, BODY, headers=headers)).json()

    await post()
    assert (await post())["provenance"]["cacheHit"]
    assert not (await post(**{"Cache-Control": "no-cache"}))["provenance"]["cacheHit"]
    assert await post(**{"Idempotency-Key": "k"}) == await post(**{"Idempotency-Key": "k"})
    changed = await api.call("POST", COMPLETE, {**BODY, "inputs": {"text": "x"}}, headers={"Idempotency-Key": "k"})
    assert changed.status_code == 409


async def test_a_stream_is_deltas_and_then_one_last_event(api):
    async def stream(text):
        return await api.call("POST", COMPLETE, {**BODY, "inputs": {"text": text}, "stream": True})

    *deltas, (last, result) = events(await stream("a"))
    assert (last, "".join(data["text"] for _, data in deltas)) == ("result", result["output"]["reply"])
    api.gemini.answers = [cut_off('{"reply": "half'), down()]
    assert [name for name, _ in events(await stream("b"))] == ["delta", "error"]
    assert (await stream("c")).status_code == 502


@pytest.mark.parametrize(
    ("content", "status", "path"),
    [
        ("{not json", 400, None),
        ('{"capabilityKey": "\\ud800", "inputs": {}}', 400, None),
        ("[]", 422, ""),
        (json.dumps({"inputs": HELLO}), 422, "capabilityKey"),
        (json.dumps({**BODY, "timeoutMs": "5"}), 422, "timeoutMs"),
        (json.dumps({**BODY, "timeoutMs": -1}), 422, "timeoutMs"),
        (json.dumps({**BODY, "purpose": "eval"}), 422, "purpose"),
        (json.dumps({**BODY, "inputs": {"text": 1}}), 422, "inputs.text"),
        (json.dumps({**BODY, "capabilityKey": "a\x00"}), 422, "capabilityKey"),
        (json.dumps({**BODY, "capabilityKey": "no.such"}), 404, None),
        pytest.param("[" * (MAX_NESTING + 1) + "]" * (MAX_NESTING + 1), 413, None, id="too deep"),
        pytest.param("[" * MAX_NESTING + "]" * (MAX_NESTING - 1) + ",[]]", 422, "", id="just deep enough"),
        pytest.param(" " * (MAX_BODY_BYTES + 1), 413, None, id="too large"),
    ],
)
async def test_bad_input_gets_an_error_that_names_the_field(api, content, status, path):
    response = await api.call("POST", COMPLETE, content=content)
    error = response.json()["error"]
    assert (response.status_code, error["status"], error["retriable"]) == (status, status, False)
    assert re.fullmatch(r"MELMASTOON\.[A-Z]+\.[A-Z_]+", error["code"])
    assert error["requestId"]
    assert [each["path"] for each in error["errors"]] == ([] if path is None else [path])


async def test_only_health_and_the_description_are_open(api):
    opened = []
    for route in all_routes():
        response = await api.client.request(route.method, re.sub(r"{[^}]*}", "x", route.path))
        if response.status_code != 401:
            opened.append(route.path)
    assert set(opened) - {"/asyncapi.json"} == {"/healthz", "/readyz"}


async def test_only_a_sound_staff_token_with_the_role_runs_a_capability(api):
    claims = {"sub": "s", "tenant_id": "acme", "roles": ["caller"], "exp": 4_000_000_000}

    async def status(token):
        return (await api.call("POST", COMPLETE, BODY, token=token)).status_code

    assert await status(jwt.encode(claims, SECRET)) == 200
    assert await status(jwt.encode({**claims, "roles": ["reviewer", "root"]}, SECRET)) == 403
    unsound = [
        jwt.encode(claims, "x" * 32),
        jwt.encode(claims, None, "none"),
        api.customer_token("s"),
        *(jwt.encode({**claims, **change}, SECRET) for change in ({"exp": 1}, {"tenant_id": ""}, {"roles": "admin"})),
        *(jwt.encode({k: v for k, v in claims.items() if k != name}, SECRET) for name in claims),
    ]
    assert {await status(token) for token in unsound} == {401}


async def test_past_the_rate_limit_the_answer_says_when_to_return(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=[reply("hi")], requests_per_minute=1)
    async with served(ai) as api:
        first, second = [await api.call("POST", COMPLETE, BODY) for _ in range(2)]
    assert (first.headers["X-RateLimit-Remaining"], second.status_code) == ("0", 429)
    assert 0 < int(second.headers["Retry-After"]) <= 60


async def test_an_admin_sets_the_budget_and_reads_usage(api):
    await api.call("POST", COMPLETE, BODY)
    assert (await api.call("PUT", "/api/v1/ai/budget", {"monthlyUsd": 5}, token=api.token("caller"))).status_code == 403
    assert (await api.call("PUT", "/api/v1/ai/budget", {"monthlyUsd": -1})).status_code == 422
    budget = (await api.call("PUT", "/api/v1/ai/budget", {"monthlyUsd": 0})).json()
    (row,) = (await api.call("GET", "/api/v1/ai/usage")).json()["items"]
    assert budget == {"monthlyUsd": 0, "spentUsd": row["costUsd"], "heldUsd": 0}
    assert (await api.call("POST", COMPLETE, {**BODY, "inputs": {"text": "more"}})).status_code == 402
    assert (await api.call("POST", "/api/v1/ai/audit/verify")).json() == {"intact": True, "records": 2, "damage": None}


async def test_wrong_routes_and_preflights_are_answered(api):
    missing, wrong = await api.client.get("/api/v2/x"), await api.client.get(COMPLETE)
    assert (missing.json()["error"]["status"], wrong.status_code, wrong.headers["Allow"]) == (404, 405, "POST")
    asked = {"Origin": "https://app.example", "Access-Control-Request-Headers": "authorization"}
    allowed = (await api.client.options(COMPLETE, headers=asked)).headers
    assert (allowed["Access-Control-Allow-Origin"], allowed["Access-Control-Allow-Headers"]) == tuple(asked.values())


async def test_the_description_covers_every_route_and_swagger_needs_no_network(api):
    document = (await api.client.get("/api-json")).json()
    operations = [operation["operationId"] for path in document["paths"].values() for operation in path.values()]
    assert len(set(operations)) == len(all_routes())
    assert set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(document))) <= set(
        document["components"]["schemas"]
    )
    page = (await api.client.get("/api")).text
    assert "http" not in page
    for asset in re.findall(r'"(static/[^"]+)"', page):
        assert (await api.client.get(f"/{asset}")).status_code == 200
