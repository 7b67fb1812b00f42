"""What every language model's adapter promises, and then each one's own dialect."""

import asyncio
import json

import attrs
import jwt
import pytest

from melmastoon_adapters.providers import transport
from melmastoon_adapters.providers.anthropic import Anthropic
from melmastoon_adapters.providers.gemini import Gemini, vertex_origin
from melmastoon_adapters.providers.openai import OpenAi
from melmastoon_adapters.providers.registry import Endpoint, ModelRegistry
from melmastoon_core.inference.models import (
    AttemptFailed,
    Media,
    Message,
    ModelRequest,
    OutputFormat,
    Tool,
    Usage,
)
from tests.support.upstream import ACCESS_TOKEN, DROP, KEY, Raw, Says, Upstream, error, event

ALIASES = {"openai": "gpt-4o-mini", "anthropic": "claude-sonnet", "gemini": "gemini-1.5-flash"}
HELLO = ModelRequest(messages=(Message("system", "Be brief."), Message("user", "Hello")), max_output_tokens=50)
every_provider = pytest.mark.parametrize("name", ALIASES)
both_ways = pytest.mark.parametrize("streamed", [False, True])


@pytest.fixture
async def upstream():
    async with Upstream("Hi") as server:
        yield server


@pytest.fixture
async def ask(upstream):
    http = transport.Transport()
    endpoints = {
        "openai": Endpoint(OpenAi(http, KEY, f"{upstream.url}/v1")),
        "anthropic": Endpoint(Anthropic(http, KEY, upstream.url)),
        "gemini": Endpoint(Gemini(http, KEY, upstream.url)),
    }
    models = ModelRegistry(endpoints, None)

    async def ask(name, answer, streamed=False, **changes):
        upstream.answers, ask.pieces = [answer], []
        model = models.resolve(ALIASES.get(name, name))
        on_text = ask.pieces.append if streamed else None
        try:
            return await models.provider(model).generate(model, attrs.evolve(HELLO, **changes), on_text)
        except AttemptFailed as failed:
            return failed

    yield ask
    await http.close()


@every_provider
@both_ways
async def test_an_answer_comes_with_its_tokens_and_its_model(ask, upstream, name, streamed):
    reply = await ask(name, Says("سلام, welcome to Kabul", model="other", tokens=(11, 7)), streamed)
    assert (reply.text, reply.served_by) == ("سلام, welcome to Kabul", "other")
    assert reply.usage == Usage(input_tokens=11, output_tokens=7)
    assert "".join(ask.pieces) == (reply.text if streamed else "")
    sent = upstream.requests[0]
    assert "Be brief." in sent.text
    assert "temperature" not in sent.text


@every_provider
@both_ways
async def test_truncation_is_a_failure_that_keeps_what_is_billed(ask, name, streamed):
    failed = await ask(name, Says('{"a": "cu', truncated=True), streamed)
    assert (failed.failure, failed.partial.text, failed.partial.usage.output_tokens) == ("truncated", '{"a": "cu', 20)


@every_provider
async def test_a_stream_without_its_closing_signal_has_failed(ask, name):
    failed = await ask(name, Says("Forty of sixty", cut=True), streamed=True)
    assert (failed.failure, failed.partial.text) == ("stream_error", "Forty of sixty")


@every_provider
@pytest.mark.parametrize(
    "chunks",
    [
        ["event: error\n" + event({"type": "error", "error": {"type": "overloaded_error"}})],
        ['{\n  "error": {\n    "code": 429\n  }\n}\n'],
        ['data: {"cho'],
        [": ping\n\n", DROP],
    ],
)
async def test_an_error_inside_a_stream_is_one_retryable_failure(ask, name, chunks):
    failed = await ask(name, Raw(chunks=chunks), streamed=True)
    assert (failed.failure, failed.retry, ask.pieces) == ("stream_error", True, [])


@every_provider
@both_ways
async def test_tool_calls_come_whole_and_can_be_answered(ask, upstream, name, streamed):
    tools = (Tool(name="rate", parameters={"$schema": "x", "properties": {"room": {"type": "integer"}}}),)
    calls = (await ask(name, Says(tool_calls=[("rate", {"room": 4}), ("rate", {})]), streamed, tools=tools)).tool_calls
    assert [(each.name, json.loads(each.arguments)) for each in calls] == [("rate", {"room": 4}), ("rate", {})]
    results = [Message("tool", "85 USD", tool_call_id=each.id) for each in calls]
    await ask(name, "Done", tools=tools, messages=(*HELLO.messages, Message("assistant", "", (), calls), *results))
    sent = upstream.requests[1].json
    if name == "gemini":
        assert sent["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln+/8="
        assert [part["functionResponse"]["name"] for part in sent["contents"][2]["parts"]] == ["rate", "rate"]
    elif name == "anthropic":
        assert [block["tool_use_id"] for block in sent["messages"][2]["content"]] == [each.id for each in calls]
    else:
        assert [message["tool_call_id"] for message in sent["messages"][3:]] == [each.id for each in calls]


@every_provider
async def test_a_key_travels_in_a_header_and_reaches_no_error(ask, upstream, name):
    failed = await ask(name, error(404, KEY, f"No model for {KEY} and Amina"))
    assert failed.failure == "model_not_found"
    assert not any(secret in repr(failed) for secret in (KEY, "Amina"))
    sent = upstream.requests[0]
    assert any(KEY in value for value in sent.headers.values())
    assert KEY not in f"{sent.path}{sent.query}{sent.text}"


def google_error(**detail):
    return Raw({"error": {"status": "RESOURCE_EXHAUSTED", "details": [detail]}}, 429)


@pytest.mark.parametrize(
    ("answer", "failure", "retry", "wait"),
    [
        (error(429, "rate_limit_exceeded", headers={"Retry-After": "3"}), "rate_limited", True, 3),
        (error(429, headers={"retry-after-ms": "250", "retry-after": "1"}), "rate_limited", True, 0.25),
        (error(503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), "server_error", True, 0),
        (google_error(retryDelay="1.5s"), "rate_limited", True, 1.5),
        (google_error(violations=[{"quotaId": "RequestsPerDayPerProject"}]), "quota", False, None),
        (error(429, "insufficient_quota"), "quota", False, None),
        (error(400, message="You have reached your specified API usage limits."), "quota", False, None),
        (error(400, message="prompt is too long: 9 tokens"), "context_length", False, None),
        (error(400, "API_KEY_INVALID"), "auth", False, None),
        (error(529, "overloaded_error"), "server_error", True, None),
        (error(500, headers={"x-should-retry": "false"}), "server_error", False, None),
        (Raw("", 456), "quota", False, None),
        (Raw("<html>", 413), "too_large", False, None),
        (Raw("", 307, {"Location": "/elsewhere"}), "bad_request", False, None),
        (Raw("<html>"), "server_error", True, None),
        (Raw({"choices": [7]}), "server_error", True, None),
        (Raw(chunks=[DROP]), "connection", True, None),
        (Raw({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}), "refused", False, None),
    ],
)
async def test_each_error_says_whether_to_retry_and_when(ask, upstream, answer, failure, retry, wait):
    failed = await ask("openai", answer)
    assert (failed.failure, failed.retry, failed.retry_after_s, len(upstream.requests)) == (failure, retry, wait, 1)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}),
        ("gemini", {"candidates": [{"finishReason": "SPII"}]}),
        ("openai", {"choices": [{"message": {}, "finish_reason": "content_filter"}]}),
    ],
)
async def test_a_block_with_status_200_is_a_failure(ask, name, body):
    assert (await ask(name, Raw(body))).failure == "blocked"


async def test_each_token_falls_into_one_bucket(ask):
    cached = {"cached_tokens": 60, "cache_write_tokens": 30}
    usage = {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": cached}
    expected = Usage(input_tokens=10, cache_read_tokens=60, cache_write_tokens=30, output_tokens=9)
    assert (await ask("openai", Raw({"choices": [{"message": {}}], "usage": usage}))).usage == expected

    usage = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 35, "output_tokens": 9}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 5}
    reply = await ask("anthropic", Raw({"type": "message", "stop_reason": "end_turn", "usage": usage}))
    assert reply.usage == attrs.evolve(expected, cache_write_1h_tokens=5)

    usage = {"promptTokenCount": 70, "cachedContentTokenCount": 60, "candidatesTokenCount": 4, "thoughtsTokenCount": 5}
    candidate = {"content": {"parts": [{"text": "Hmm", "thought": True}, {"text": "A\0"}]}, "finishReason": "STOP"}
    reply = await ask("gemini", Raw({"candidates": [candidate], "usageMetadata": usage}))
    assert (reply.text, reply.usage) == ("A\ufffd", attrs.evolve(expected, cache_write_tokens=0))


@every_provider
async def test_media_goes_where_it_is_taken(ask, upstream, name):
    await ask(name, "A card", messages=(Message("user", "Read", (Media("image/png", "aW1hZ2U="),)),))
    assert "aW1hZ2U=" in upstream.requests[0].text
    heard = await ask(name, "Words", messages=(Message("user", "Hear", (Media("audio/wav", "c291bmQ="),)),))
    assert heard.failure == "not_applicable" if name == "anthropic" else "c291bmQ=" in upstream.requests[1].text


@every_provider
async def test_a_schema_is_reduced_for_each_provider(ask, upstream, name):
    note = {"type": "string", "maxLength": 9}
    schema = {"$schema": "x", "properties": {"note": {"$ref": "#/$defs/n"}}, "$defs": {"n": note}}
    reply = await ask(name, {"note": None} if name == "openai" else {}, output_format=OutputFormat("f", schema))
    assert reply.text == "{}"
    assert '"note"' in upstream.requests[0].text
    assert not any(word in upstream.requests[0].text for word in ("$schema", "$ref", '"maxLength":'))


async def test_a_stream_is_not_made_to_hold_nulls_that_its_schema_forbids(ask, upstream):
    schema = {"type": "object", "properties": {"note": {"type": "string"}}}
    await ask("openai", {}, streamed=True, output_format=OutputFormat("f", schema))
    assert upstream.requests[0].json["response_format"]["json_schema"] == {
        "name": "f",
        "strict": False,
        "schema": schema,
    }


@pytest.mark.parametrize("name", ["openai", "anthropic"])
async def test_a_schema_that_cannot_be_enforced_is_told_to_the_model(ask, upstream, name):
    await ask(name, {}, output_format=OutputFormat("f", {"type": "object", "additionalProperties": {"type": "number"}}))
    sent = upstream.requests[0]
    assert "json_schema" not in sent.text
    assert "additionalProperties" in (sent.json.get("system") or sent.json["messages"][0]["content"])


async def test_sampling_is_sent_only_to_models_that_take_it(ask, upstream):
    for name in ALIASES:
        await ask(name, "Hi", sampling={"temperature": 0.2, "stop": "END"})
    openai, anthropic, gemini = (each.json for each in upstream.requests)
    assert (openai["temperature"], openai["reasoning_effort"]) == (0.2, "none")
    assert ("temperature" in anthropic, anthropic["stop_sequences"]) == (False, ["END"])
    assert gemini["generationConfig"] == {"maxOutputTokens": 50, "temperature": 0.2, "stopSequences": ["END"]}


async def test_a_model_id_cannot_change_the_route(ask, upstream):
    await ask("gemini/../files?x=", "Hi")
    assert (upstream.requests[0].path, upstream.requests[0].query) == ("/v1beta/models/../files?x=:generateContent", {})


async def test_an_endless_answer_is_cut_off(ask, monkeypatch):
    monkeypatch.setattr(transport, "MAX_ANSWER_BYTES", 100)
    monkeypatch.setattr(transport, "MAX_STREAM_BYTES", 100)
    for streamed in (False, True):
        assert (await ask("openai", Raw(chunks=["x" * 200, asyncio.Event()]), streamed)).failure == "too_large"


async def test_vertex_signs_in_once_with_the_named_account(open_ai, upstream, tmp_path):
    models = (await open_ai(**upstream.google_settings(tmp_path))).container.models()
    model = models.resolve("gemini-1.5-flash")
    await asyncio.gather(*(models.provider(model).generate(model, HELLO) for _ in range(3)))
    (grant,) = upstream.token_requests
    assertion = grant.text.partition("assertion=")[2]
    claims = jwt.decode(assertion, upstream.google_key.public_key(), ["RS256"], audience=f"{upstream.url}/token")
    assert claims["iss"] == "ai@hotel.test"
    assert upstream.requests[0].headers["Authorization"] == f"Bearer {ACCESS_TOKEN}"
    assert upstream.requests[0].path.startswith("/v1beta1/projects/hotel/locations/eu/publishers/google/models/gemini")
    assert vertex_origin("eu") == "https://aiplatform.eu.rep.googleapis.com"


async def test_a_local_server_needs_no_model_name(open_ai, upstream):
    upstream.models = ["nomic-embed-text", "qwen3:4b"]
    models = (await open_ai(openai_base_url=f"{upstream.url}/v1", openai_local=True)).container.models()
    model = models.resolve("gpt-4o-mini")
    assert model == models.stand_in()
    schema = {"properties": {"code": {"type": "string", "pattern": r"\d+"}}}
    await models.provider(model).generate(model, attrs.evolve(HELLO, output_format=OutputFormat("f", schema)))
    sent = upstream.requests[0].json
    assert (sent["model"], sent["max_tokens"], "reasoning_effort" in sent) == ("qwen3:4b", 50, False)
    assert "pattern" not in sent["response_format"]["json_schema"]["schema"]["properties"]["code"]
    assert '"pattern"' in sent["messages"][0]["content"]
