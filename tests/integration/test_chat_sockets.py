"""The gateway, through real Socket.IO clients."""

import asyncio
import contextlib
import json

import aiohttp
import engineio
import pytest
import socketio
from aiohttp import web
from aiohttp.test_utils import TestServer

from melmastoon.sockets.gateway import attach_gateway
from melmastoon.testing import ScriptedProvider
from melmastoon_core.errors import Forbidden, Unavailable
from melmastoon_core.knowledge.values import Document
from tests.support.chat import NAMESPACE, answer, chat_client
from tests.support.http import served
from tests.support.waiting import until

TRANSPORTS = pytest.mark.parametrize("transport", ["websocket", "polling"])


@pytest.fixture
async def serve(open_ai):
    async with contextlib.AsyncExitStack() as stack:

        async def start(**settings):
            server = await stack.enter_async_context(served(await open_ai(**{"agent": "external", **settings})))
            await server.ai.chat.register_project("p1", customer="c1", tenant="acme")
            server.thread = await server.ai.container.open_thread()("c1", "p1")
            server.guest = server.customer_token("c1")
            return server

        yield start


async def polling_session(server):
    """The URL of a session that has joined the namespace."""
    url = f"/socket.io/?EIO=4&transport=polling&token={server.guest}&projectId=p1"
    url += "&sid=" + json.loads((await server.client.get(url)).text[1:])["sid"]
    await server.client.post(url, content=f"40{NAMESPACE},")
    return url


def send_packet(content):
    return f"42{NAMESPACE}," + json.dumps(["sendMessage", {"content": content}])


@TRANSPORTS
async def test_a_burst_is_acknowledged_and_stored_in_order(serve, transport):
    server = await serve()
    async with chat_client(server.url, server.guest, transport=transport) as client:
        for n in range(14):
            await client.emit("sendMessage", {"content": str(n)})
        ids = [each["messageId"] for each in await client.got("messageSent", 14)]
    stored = (await server.call("GET", "/api/v1/agents/p1/history", token=server.guest)).json()["data"]
    assert [(each["messageId"], each["content"]) for each in reversed(stored)] == [
        (i, str(n)) for n, i in enumerate(ids)
    ]


@pytest.mark.parametrize(
    ("auth", "code"),
    [
        ({"token": None}, "UNAUTHENTICATED"),
        ({"token": ["x"]}, "UNAUTHENTICATED"),
        ({"project": "p2"}, "PROJECT_NOT_FOUND"),
        ({"project": {"a": 1}}, "VALIDATION_FAILED"),
        ({"after": -1}, "VALIDATION_FAILED"),
    ],
)
async def test_a_refused_client_is_told_why_and_not_to_retry(serve, auth, code):
    server = await serve()
    async with chat_client(server.url, **{"token": server.guest, **auth}, admitted=False) as client:
        assert (await client.got("exception"))[0]["code"].endswith(code)
        assert (await client.got("disconnect"))[0] == "server disconnect"


async def test_a_client_that_meets_an_outage_loses_its_transport_so_that_it_retries(serve, monkeypatch):
    server = await serve()

    async def away(*_):
        raise Unavailable("The database is away.")

    monkeypatch.setattr(server.ai.container.projects(), "tenant_of", away)
    async with aiohttp.ClientSession() as http:
        url = f"{server.url}/socket.io/?EIO=4&transport=websocket&token={server.guest}&projectId=p1"
        socket = await http.ws_connect(url)
        await socket.send_str(f"40{NAMESPACE},")
        packets = [message.data async for message in socket]
    assert [each[:2] for each in packets[1:]] == ["40", "42", "1"]


async def test_limits_and_bad_text_give_an_exception_and_leave_the_socket_working(serve):
    server = await serve(messages_per_minute=2)
    async with chat_client(server.url, server.guest) as client:
        for content in ("x" * 1_000_001, "a\x00", "\ud83d", 7, "one", "two"):
            await client.emit("sendMessage", {"content": content})
        await client.emit("sendMessage", {"content": "three", "clientMessageId": "m3"})
        refusals = await client.got("exception", 5)
        assert len(await client.got("messageSent", 2)) == 2
    codes = [each["code"].rpartition(".")[2] for each in refusals]
    assert codes == ["TOO_LARGE", *["VALIDATION_FAILED"] * 3, "RATE_LIMITED"]
    assert refusals[-1]["clientMessageId"] == "m3"


async def test_every_tab_gets_the_answer_and_one_that_resumes_gets_what_it_missed(serve):
    server = await serve()
    respond = server.ai.chat.respond
    async with chat_client(server.url, server.guest) as plain:
        async with chat_client(server.url, server.guest, after=0) as tab:
            asked = await plain.send("Q")
            await respond(answer(server.thread.id, asked, "A"))
            [first] = await tab.got("message")
        await respond(answer(server.thread.id, asked, "B"))
        async with chat_client(server.url, server.guest, after=first["cursor"]) as tab:
            await respond(answer(server.thread.id, asked, "C"))
            assert await tab.texts(2) == ["B", "C"]
        assert await plain.texts(3) == ["A", "B", "C"]
    assert plain.seen["message"][0] == {
        "messageId": asked,
        "response": "A",
        "phase": "planning",
        "isComplete": False,
        "plan": None,
    }


async def test_the_built_in_agent_streams_deltas_before_its_answer(serve):
    text = "Breakfast is served from 7 to 10."
    provider = ScriptedProvider({"answer": text, "sources": [1]})
    server = await serve(agent="builtin", providers={"openai": provider}, model="openai/gpt-4.1-mini")
    rules = Document(id="rules", title="Rules", text="Breakfast is served from 7 to 10.", customers=True)
    await server.ai.knowledge.add([rules], tenant="acme")
    async with chat_client(server.url, server.guest) as client:
        await client.send("When is breakfast served?")
        [final] = await client.texts(1)
        assert "".join(each["text"] for each in await client.got("messageDelta", 2)) == final


async def test_a_socket_ends_with_its_token_unless_it_presents_a_fresh_one(serve):
    server = await serve()
    short = server.customer_token("c1", seconds=3)
    async with chat_client(server.url, short) as stale, chat_client(server.url, short) as fresh:
        await fresh.got("tokenExpiring")
        await fresh.emit("refreshToken", {"token": server.guest})
        await fresh.got("tokenRefreshed")
        await stale.emit("refreshToken", {"token": server.customer_token("c2")})
        await stale.got("disconnect")
        assert [each["code"].rpartition(".")[2] for each in stale.seen["exception"]] == ["FORBIDDEN", "TOKEN_EXPIRED"]
        assert await fresh.send("Still here")


async def test_polling_takes_a_body_that_comes_in_pieces_with_many_packets(serve):
    server = await serve()
    url = await polling_session(server)
    body = "\x1e".join(send_packet(f"{n} " + "я" * 1000) for n in range(40)).encode()

    async def pieces():
        for start in range(0, len(body), 50_000):
            yield body[start : start + 50_000]
            await asyncio.sleep(0.01)

    await server.client.post(url, content=pieces(), headers={"Content-Length": str(len(body))})
    received = ""
    while received.count("messageSent") < 40:
        received += (await server.client.get(url)).text
    assert (await server.ai.chat.history("p1", customer="c1")).meta.total == 40


@pytest.mark.parametrize("body", ["x" * 4_000_001, f"42{NAMESPACE},[broken"], ids=["huge", "broken"])
async def test_polling_never_answers_ok_to_a_body_that_it_dropped(serve, body):
    server = await serve()
    assert (await server.client.post(await polling_session(server), content=body)).status_code == 400


@TRANSPORTS
async def test_a_client_that_does_not_read_is_cut_off(serve, transport):
    server = await serve()
    presence = server.ai.container.presence()
    asked = await server.ai.chat.send("p1", "Q", customer="c1")
    async with aiohttp.ClientSession() as http:
        if transport == "polling":
            await polling_session(server)
        else:
            url = f"{server.url}/socket.io/?EIO=4&transport=websocket&token={server.guest}&projectId=p1"
            socket = await http.ws_connect(url, max_msg_size=0)
            await socket.send_str(f"40{NAMESPACE},")
        await until(lambda: presence.sockets)
        for n in range(40):
            await server.ai.chat.respond(answer(server.thread.id, asked, f"{n}" + "x" * 1_000_000))
            if not presence.sockets:
                break
        await until(lambda: not presence.sockets)


async def test_a_host_adds_its_own_events_and_its_own_servers_are_untouched(serve):
    server = await serve()
    app = web.Application()

    async def typing(client, payload):
        if not payload:
            raise Forbidden("No.")
        return {"project": client.thread.project_id, **payload}

    attach_gateway(app, server.ai.container).on("typing", typing)
    async with TestServer(app) as host, chat_client(str(host.make_url("")), server.guest) as client:
        assert await client.io.call("typing", {"on": True}, NAMESPACE) == {"project": "p1", "on": True}
        await client.emit("typing", {})
        assert (await client.got("exception"))[0]["code"] == Forbidden.code
    assert socketio.packet.Packet.json is engineio.json
    assert engineio.payload.Payload.max_decode_packets == 16


async def test_pings_go_on_while_they_are_answered_and_end_a_socket_that_never_joined(serve):
    server, app = await serve(), web.Application()
    attach_gateway(app, server.ai.container).server.eio.ping_interval = 0.5
    async with TestServer(app) as host, aiohttp.ClientSession() as http, asyncio.timeout(30):
        url = host.make_url(f"/socket.io/?EIO=4&transport=websocket&token={server.guest}&projectId=p1")
        guest = await http.ws_connect(url)
        await guest.send_str(f"40{NAMESPACE},")
        stranger = await http.ws_connect(url)
        for _ in range(3):
            while await guest.receive_str() != "2":
                pass
            await guest.send_str("3")
        assert [message.data[0] async for message in stranger] == ["0", "1"]
