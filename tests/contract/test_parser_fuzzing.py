"""The parsers below the published schemas: socket packets, AMQP frames and providers' streams."""

import asyncio
import contextlib
import json
import logging

import aiohttp
import pamqp.frame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pamqp import commands
from pamqp.body import ContentBody
from pamqp.header import ContentHeader

from melmastoon.testing import temporary_instance
from melmastoon_adapters.amqp.channels import Consumer
from melmastoon_adapters.amqp.frames import Tap
from melmastoon_adapters.chat import wire
from melmastoon_adapters.providers.events import EventSplitter
from melmastoon_core.errors import MelmastoonError
from tests.support import upstream
from tests.support.chat import NAMESPACE, chat_client
from tests.support.http import served

SCALARS = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(allow_nan=False) | st.text(max_size=4)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner), max_leaves=3
)
SIZES = st.lists(st.integers(1, 40), min_size=1, max_size=5)
MODELS = {
    "openai/gpt-6-luna": upstream._openai,
    "anthropic/claude-sonnet-5-6": upstream._anthropic,
    "gemini/gemini-3.8-flash": upstream._gemini,
}


def cut(data, sizes):
    pieces = []
    while data:
        size = sizes[len(pieces) % len(sizes)]
        pieces, data = [*pieces, data[:size]], data[size:]
    return pieces


@st.composite
def with_one_value_replaced(draw, value):
    if not (isinstance(value, dict | list) and value) or draw(st.integers(0, 5)) == 0:
        return draw(VALUES)
    copy = value.copy()
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = draw(with_one_value_replaced(value[key]))
    return copy


class Errors(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.seen = []

    def emit(self, record):
        self.seen.append(self.format(record))


@pytest.fixture(scope="module")
def live():
    """One server and one upstream for all examples, on a loop of their own."""
    with asyncio.Runner() as runner:
        stack, errors = contextlib.AsyncExitStack(), Errors()

        async def start():
            cloud = await stack.enter_async_context(upstream.Upstream("Hi"))
            chosen = cloud.settings("openai", "anthropic", "gemini")
            ai = await stack.enter_async_context(temporary_instance(agent="external", **chosen))
            await ai.chat.register_project("p1", customer="c1", tenant="acme")
            server = await stack.enter_async_context(served(ai))
            server.cloud, server.errors, server.run = cloud, errors.seen, runner.run
            return server

        logging.getLogger().addHandler(errors)
        yield runner.run(start())
        logging.getLogger().removeHandler(errors)
        runner.run(stack.aclose())


@given(
    st.lists(st.text(min_size=1).map(lambda text: json.dumps(text).encode())), SIZES, st.sampled_from([b"\n", b"\r\n"])
)
def test_events_come_whole_however_the_stream_is_cut(events, sizes, newline):
    stream = b"".join(newline.join([b": ping", b"event: e", b"data: " + each, b"", b""]) for each in events)
    splitter = EventSplitter()
    assert [event for piece in (*cut(stream, sizes), b"") for event in splitter.feed(piece)] == events


@given(
    st.lists(st.binary(max_size=60), min_size=1, max_size=5), SIZES, st.dictionaries(st.sampled_from("ab"), st.text())
)
def test_deliveries_come_whole_however_their_frames_are_cut(bodies, sizes, headers):
    frames = []
    for tag, body in enumerate(bodies, 1):
        header = ContentHeader(body_size=len(body), properties=commands.Basic.Properties(headers=headers))
        frames += [commands.Basic.Deliver("ours", tag, False, "e", ""), header, *map(ContentBody, cut(body, sizes))]

    async def delivered():
        consumer = Consumer(tap := Tap(), 1, fresh_window=None)
        for piece in cut(b"".join(pamqp.frame.marshal(each, 1) for each in frames), sizes):
            tap.feed_data(piece)
        return [(each.tag, each.body) for each in await asyncio.wait_for(consumer.deliveries(), 30)]

    assert asyncio.run(delivered()) == list(enumerate(bodies, 1))


@given(
    with_one_value_replaced({"messageId": 1, "threadId": "t", "content": "c"}).map(json.dumps).map(str.encode)
    | st.binary()
)
def test_a_damaged_request_is_refused_or_read_as_it_stands(body):
    with contextlib.suppress(MelmastoonError):
        assert json.loads(wire.request_bytes(wire.parse_request(body))) == json.loads(body)


@settings(max_examples=80)
@given(st.sampled_from(list(MODELS)), st.booleans(), st.data())
def test_a_damaged_answer_from_a_provider_is_never_our_own_error(live, model, streamed, data):
    says = upstream.Says(tool_calls=data.draw(st.sampled_from([(), (("look", {"up": 1}),)])))
    whole, opening, closing = MODELS[model](says, "Hello", ["Hel", "lo"], model.partition("/")[2])
    if streamed:
        events = [*opening, *closing]
        at = data.draw(st.integers(0, len(events) - 1))
        events[at] = data.draw(with_one_value_replaced(events[at]))
        damaged = upstream.Raw(chunks=[upstream.event(each) for each in events])
    else:
        damaged = upstream.Raw(json.dumps(data.draw(with_one_value_replaced(whole))))
    live.cloud.answers, live.errors[:] = [damaged, upstream.error(400)], []
    live.ai.container.breakers().succeeded(model)
    body = {"model": model, "stream": streamed, "messages": [{"role": "user", "content": "Hi"}]}
    body["tools"] = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
    response = live.run(live.call("POST", "/v1/chat/completions", body))
    assert response.status_code != 500
    assert not live.errors


PACKETS = st.binary(max_size=8) | st.builds(
    "{}{}{}{}".format,
    st.sampled_from(
        ["", "1", "2", "3", "5", "40", "41", "42", "42", "42", "43", "44", "451-", "461-", "459999-", "47"]
    ),
    st.sampled_from([f"{NAMESPACE},", f"{NAMESPACE},", "", "/other,"]),
    st.sampled_from(["", "7", "9" * 30]),
    st.text(max_size=5) | with_one_value_replaced(["sendMessage", {"content": "Hi"}]).map(json.dumps),
)


@settings(max_examples=100)
@given(st.lists(PACKETS, min_size=1, max_size=4))
def test_any_packets_end_at_worst_their_own_socket(live, packets):
    token, live.errors[:] = live.customer_token("c1"), []

    async def send():
        url = f"{live.url}/socket.io/?EIO=4&transport=websocket&projectId=p1&token={token}"
        async with asyncio.timeout(30), aiohttp.ClientSession() as http, http.ws_connect(url) as socket:
            with contextlib.suppress(ConnectionError):
                for each in (f"40{NAMESPACE},", *packets, "1"):
                    await (socket.send_str(each) if isinstance(each, str) else socket.send_bytes(each))
            async for _ in socket:
                pass

    live.run(send())
    assert not live.errors


def test_the_server_still_chats_after_all_that(live):
    async def send():
        async with chat_client(live.url, live.customer_token("c1")) as client:
            return await client.send("Hello")

    assert live.run(send()) > 0
