"""The official client, through our server and our OpenAI adapter, to a local upstream."""

import json
import re

import openai
import pydantic
import pytest

from tests.support.engine import last_record
from tests.support.http import served
from tests.support.upstream import Says, Upstream, error

MODEL = "gpt-4o-mini"
HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "rooms", "parameters": {"type": "object", "properties": {}}}}]


@pytest.fixture
async def api(open_ai):
    async with (
        Upstream("Welcome to the hotel.") as upstream,
        served(await open_ai(**upstream.settings("openai"))) as api,
    ):
        options = {"base_url": f"{api.url}/v1", "api_key": api.token("caller"), "max_retries": 0}
        async with openai.AsyncOpenAI(**options) as api.openai:
            api.upstream, api.create = upstream, api.openai.chat.completions.create
            yield api


@pytest.mark.parametrize("model", [MODEL, "openai/gpt-6-luna", "gpt-6-luna"])
async def test_a_completion_has_its_usage_and_its_record(api, model):
    answer = await api.create(model=model, messages=HELLO)
    assert (answer.choices[0].message.content, answer.usage.total_tokens) == ("Welcome to the hotel.", 120)
    assert api.upstream.requests[0].json["model"] == "gpt-6-luna"
    assert answer.provenance["id"] == (await last_record(api.ai)).id


async def test_a_stream_ends_with_its_reason_and_usage(api):
    stream = await api.create(model=MODEL, messages=HELLO, stream=True, stream_options={"include_usage": True})
    *chunks, last = [chunk async for chunk in stream]
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Welcome to the hotel."
    assert (chunks[-1].choices[0].finish_reason, last.choices, last.usage.prompt_tokens) == ("stop", [], 100)


async def test_a_stream_that_breaks_raises_in_the_client(api):
    api.upstream.answers = [Says("Half an ans", cut=True)]
    with pytest.raises(openai.APIError, match="Discard"):
        [chunk async for chunk in await api.create(model=MODEL, messages=HELLO, stream=True)]


async def test_a_tool_is_called_and_answered_also_in_a_stream(api):
    api.upstream.answers = [Says(tool_calls=[("rooms", {"floor": 2})]), "Two are free."]
    async with api.openai.chat.completions.stream(model=MODEL, messages=HELLO, tools=TOOLS) as stream:
        choice = (await stream.get_final_completion()).choices[0]
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", {"floor": 2})
    turns = [*HELLO, choice.message, {"role": "tool", "tool_call_id": call.id, "content": "2"}]
    assert (await api.create(model=MODEL, messages=turns, tools=TOOLS)).choices[0].message.content == "Two are free."
    assert api.upstream.requests[1].json["messages"][2]["tool_call_id"] == call.id


async def test_structured_output_is_checked_and_repaired(api):
    class Stay(pydantic.BaseModel):
        nights: int = pydantic.Field(ge=1)

    api.upstream.answers = [{"nights": 0}, {"nights": 3}]
    answer = await api.openai.chat.completions.parse(model=MODEL, messages=HELLO, response_format=Stay)
    assert answer.choices[0].message.parsed == Stay(nights=3)


async def test_plain_text_cut_at_the_callers_limit_says_so(api):
    api.upstream.answers = [Says("Welcome to", truncated=True)]
    (choice,) = (await api.create(model=MODEL, messages=HELLO, max_tokens=2)).choices
    assert (choice.message.content, choice.finish_reason) == ("Welcome to", "length")


async def test_the_fallbacks_that_a_caller_names_are_tried(api):
    api.upstream.answers = [error(404, "model_not_found"), "Second."]
    answer = await api.create(model="openai/gone", messages=HELLO, extra_body={"fallbacks": [MODEL]})
    assert (answer.choices[0].message.content, answer.provenance["fallback"]) == ("Second.", True)


async def test_personal_data_is_masked_on_the_way_out_and_restored(api):
    api.upstream.answers = [lambda seen: "Noted: " + re.sub("Write to ", "", seen.json["messages"][-1]["content"])]
    answer = await api.create(model=MODEL, messages=[{"role": "user", "content": "Write to guest@example.org"}])
    assert "guest@example.org" not in api.upstream.requests[0].text
    assert answer.choices[0].message.content == "Noted: guest@example.org"


async def test_errors_arrive_as_the_clients_own_kinds(api):
    assert MODEL in [model.id async for model in api.openai.models.list()]
    with pytest.raises(openai.NotFoundError):
        await api.create(model="claude-sonnet", messages=HELLO)
    image = {"type": "image_url", "image_url": {"url": f"{api.url}/photo.png"}}
    with pytest.raises(openai.UnprocessableEntityError, match="data: URL"):
        await api.create(model=MODEL, messages=[{"role": "user", "content": [image]}])
    await api.ai.tenants.set_budget(0, tenant="acme")
    with pytest.raises(openai.APIStatusError, match="budget"):
        await api.create(model=MODEL, messages=HELLO)
    assert not api.upstream.requests


@pytest.mark.parametrize("model", ["openai/a\x00b", "openai/" + "a" * 200])
async def test_a_model_name_that_no_record_should_keep_is_refused_before_any_call(api, model):
    with pytest.raises(openai.NotFoundError):
        await api.create(model=model, messages=HELLO)
    assert not api.upstream.requests


async def test_a_schema_may_refer_to_an_anchor(api):
    properties = {"reply": {"type": "string"}, "note": {"type": "string"}}
    schema = {"properties": properties, "anyOf": [{"$ref": "#a"}], "$defs": {"a": {"$anchor": "a"}}}
    api.upstream.answers = [{"reply": "x", "note": None}]
    asked = {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
    answer = await api.create(model=MODEL, messages=HELLO, response_format=asked)
    assert json.loads(answer.choices[0].message.content) == {"reply": "x"}


async def test_a_masked_stream_cut_at_the_callers_limit_loses_no_text(api):
    api.upstream.answers = [Says("[EMAIL_1], see [the", truncated=True)]
    stream = await api.create(model=MODEL, messages=[{"role": "user", "content": "I am a@b.co"}], stream=True)
    assert "".join([chunk.choices[0].delta.content or "" async for chunk in stream]) == "a@b.co, see [the"
