"""Every socket and queue message against its published schema, with `jsonschema` as the oracle."""

import asyncio
import contextlib
import functools
import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from melmastoon.sockets import asyncapi
from melmastoon.testing import temporary_instance
from melmastoon_adapters.chat import wire
from melmastoon_core.chat.errors import BadResponse
from melmastoon_core.chat.values import AgentRequest, Push
from melmastoon_core.json_values import storable
from tests.support.chat import chat_client
from tests.support.http import served
from tests.support.waiting import until

NAMES = sorted(path.stem for path in wire.SCHEMAS.glob("*.json"))
SCALARS = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e9, 1e9) | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=4), inner), max_leaves=4
)
IDS = st.integers(0, 2**53 - 1)
RESPONSES = st.fixed_dictionaries(
    {"messageId": IDS, "threadId": st.text(), "response": st.text(), "phase": st.text(), "isComplete": st.booleans()},
    optional={"plan": st.none() | st.dictionaries(st.text(max_size=4), VALUES, max_size=3), "mood": VALUES},
)
THEIR_RESPONSE = (
    '{"messageId":17,"threadId":"3f0c","response":"Готово","phase":"done","isComplete":true,"plan":{"steps":[1]}}'
)


def conforms(name, value):
    return jsonschema.Draft202012Validator(wire.schema(name)).is_valid(value)


@st.composite
def damaged(draw, valid, fields):
    message, name = dict(draw(valid)), draw(st.sampled_from(fields))
    message.pop(name, None)
    return draw(st.sampled_from([message, {**message, name: draw(VALUES)}, draw(VALUES)]))


@pytest.fixture(scope="module")
def chat():
    """One server for all examples, on a loop of its own: `run` awaits on it."""
    with asyncio.Runner() as runner:
        stack = contextlib.AsyncExitStack()

        async def start():
            ai = await stack.enter_async_context(temporary_instance(agent="external"))
            server = await stack.enter_async_context(served(ai))
            await ai.chat.register_project("p1", customer="c1", tenant="acme")
            server.thread = await ai.container.open_thread()("c1", "p1")
            server.guest = await stack.enter_async_context(
                chat_client(server.url, server.customer_token("c1"), after=0)
            )
            return server

        server = runner.run(start())
        server.run = runner.run
        yield server
        runner.run(stack.aclose())


async def reply_to(client, event, payload, confirmation):
    """The confirmation, or None for an exception. Either is held to its schema."""
    client.seen[confirmation].clear()
    client.seen["exception"].clear()
    await client.emit(event, payload)
    await until(lambda: client.seen[confirmation] or client.seen["exception"])
    await client.got("exception", 0)
    return next(iter(await client.got(confirmation, 0)), None)


def test_the_specifications_own_messages():
    request = AgentRequest(message_id=17, thread_id="3f0c", content="Привет")
    assert wire.request_bytes(request).decode() == '{"messageId":17,"threadId":"3f0c","content":"Привет"}'
    response = wire.parse_response(THEIR_RESPONSE.encode())
    assert (response.message_id, response.thread_id, response.response) == (17, "3f0c", "Готово")
    assert response.details == {"phase": "done", "isComplete": True, "plan": {"steps": [1]}}
    push = {"messageId": 17, "response": "Готово", **response.details}
    assert conforms("message", push)
    assert not conforms("message", {**push, "threadId": "3f0c"})


@given(from_schema(wire.schema("agentRequest")))
def test_a_request_is_read_and_written_unchanged(request_json):
    assert json.loads(wire.request_bytes(wire.parse_request(json.dumps(request_json).encode()))) == request_json


@given(RESPONSES)
def test_a_response_keeps_every_field(body):
    written = json.loads(wire.response_bytes(wire.parse_response(json.dumps(body).encode())))
    assert written == {"plan": None, **body}
    assert conforms("agentResponse", written)


@settings(max_examples=150)
@given(damaged(RESPONSES, ["messageId", "threadId", "response", "phase", "isComplete", "plan"]))
def test_a_response_is_refused_exactly_when_its_schema_refuses_it(body):
    with contextlib.nullcontext() if conforms("agentResponse", body) else pytest.raises(BadResponse):
        wire.parse_response(json.dumps(body).encode())


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[" * 100_000, b'{"a":' * 70 + b"1" + b"}" * 70, b" " * 4_000_001], ids=len
)
def test_bytes_that_are_no_response_are_refused(body):
    with pytest.raises(BadResponse):
        wire.parse_response(body)


SENDS = st.fixed_dictionaries({"content": st.text()}, optional={"clientMessageId": st.uuids().map(str)})


@given(payload=SENDS | damaged(SENDS, ["content", "clientMessageId"]))
def test_a_send_is_confirmed_exactly_when_its_schema_allows_it(chat, payload):
    confirmed = chat.run(reply_to(chat.guest, "sendMessage", payload, "messageSent"))
    reused = any(each["code"].endswith("REUSED") for each in chat.guest.seen["exception"])
    assert (confirmed is not None or reused) == conforms("sendMessage", payload)


@settings(max_examples=25)
@given(body=RESPONSES, delta=st.text())
def test_whatever_an_agent_sends_is_pushed_in_the_published_shapes(chat, body, delta):
    async def exchange():
        c, guest = chat.ai.container, chat.guest
        guest.seen.clear()
        asked, lost = await guest.send("Q"), await guest.send("Q")
        c.fanout().publish(chat.thread.id, Push("messageDelta", {"messageId": asked, "text": delta}))
        sent = json.dumps({**body, "messageId": asked, "threadId": chat.thread.id}).encode()
        await c.handle_agent_response()(wire.parse_response(sent))
        await c.conversations().append_failure(chat.thread, lost, BadResponse.code)
        return [(await guest.got(event))[0] for event in ("messageDelta", "message", "messageFailed")]

    piece, message, _ = chat.run(exchange())
    assert (piece["text"], message["response"], message["plan"]) == (
        delta,
        storable(body["response"]),
        body.get("plan"),
    )


@settings(max_examples=20)
@given(payload=st.fixed_dictionaries({"token": VALUES}) | VALUES)
def test_only_a_real_token_refreshes_a_socket(chat, payload):
    assert chat.run(reply_to(chat.guest, "refreshToken", payload, "tokenRefreshed")) is None
    real = {"token": chat.customer_token("c1")}
    assert conforms("refreshToken", real)
    assert chat.run(reply_to(chat.guest, "refreshToken", real, "tokenRefreshed"))


@settings(max_examples=15)
@given(after=st.integers(-3, 10**15) | st.sampled_from(["7", "", "x", "-1", 1.5, True, None, []]))
def test_a_handshake_is_admitted_exactly_when_its_schema_allows_it(chat, after):
    async def admitted():
        async with chat_client(chat.url, token, admitted=False, after=after) as client:
            await until(lambda: client.seen["tokenExpiring"] or client.seen["exception"])
            return bool(await client.got("tokenExpiring", 0))

    token = chat.customer_token("c1", seconds=55)
    assert chat.run(admitted()) == conforms("handshake", {"token": token, "projectId": "p1", "after": after})


def test_the_asyncapi_document_holds_every_schema_and_its_references_resolve(chat):
    document = chat.run(chat.client.get("/asyncapi.json")).json()
    assert sorted(["handshake", *document["components"]["messages"]]) == NAMES
    for name in NAMES:
        jsonschema.Draft7Validator.check_schema(wire.schema(name))

    def resolved(node):
        while "$ref" in node:
            node = functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], document)
        return node

    sent = [resolved(each)["name"] for each in document["operations"]["sendToClient"]["messages"]]
    assert sent == list(asyncapi.TO_CLIENT)
    for operation in document["operations"].values():
        assert "address" in resolved(operation["channel"])
        assert all("payload" in resolved(each) for each in operation["messages"])
