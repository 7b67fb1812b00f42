"""A customer asks in chat and gets a cited, recorded answer, through a real server and a real Socket.IO client."""

import asyncio

import httpx
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.chat import chat_client
from tests.support.process import ServerProcess

HOUSE_RULES = """# House rules

## Breakfast

Breakfast is served from 7 to 10 in the garden room.

## Pool

The pool closes at 21:00.
"""


async def test_a_question_gets_a_cited_answer_even_if_the_server_is_killed_before_it(tmp_path):
    # A model that is down, so that the documents answer. Asked about the pool, it first hangs for the kill.
    thinking, killed = asyncio.Event(), asyncio.Event()

    async def model(request):
        if "When does the pool close?" in await request.text():
            thinking.set()
            await killed.wait()
        return web.json_response({"error": {"message": "No such model."}}, status=404)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", model)
    (tmp_path / "rules.md").write_text(HOUSE_RULES)
    async with TestServer(app) as provider:
        variables = {"MELMASTOON_OPENAI_BASE_URL": provider.make_url("/v1"), "MELMASTOON_MODEL": "openai/small"}
        with ServerProcess(tmp_path, MELMASTOON_OPENAI_LOCAL="true", **variables) as server:
            server.cli("kb", "add", "rules.md", "--customers", "--tenant", "acme")
            admin = server.cli("token", "--tenant", "acme", "--role", "admin").stdout.strip()
            guest = server.cli("token", "--customer", "c1").stdout.strip()

            def call(method, path, token, **options):
                headers = {"Authorization": f"Bearer {token}"}
                response = httpx.request(method, server.url + path, headers=headers, trust_env=False, **options)
                return response.raise_for_status().json()

            call("PUT", "/api/v1/projects/p1", admin, json={"customerId": "c1"})
            async with chat_client(f"{server.url}?token={guest}", None, after=0) as client:
                breakfast = await client.send("When is breakfast served?")
                [first] = await client.got("message")
                pool = await client.send("When does the pool close?")
                await asyncio.wait_for(thinking.wait(), 30)
                server.kill()
                killed.set()
            await asyncio.to_thread(server.start)
            async with chat_client(server.url, guest, after=first["cursor"]) as client:
                [second] = await client.got("message")
            history = call("GET", "/api/v1/agents/p1/history", guest)["data"][::-1]
            state = call("GET", "/api/v1/agents/p1/state", guest)
            record = call("GET", f"/api/v1/ai/provenance/{second['plan']['provenance']['id']}", admin)

    assert (first["messageId"], second["messageId"]) == (breakfast, pool)
    assert "7 to 10" in first["response"]
    assert "21:00" in second["response"]
    assert second["plan"]["citations"][0]["documentId"] == "rules.md"
    assert [message["content"] for message in history] == [
        "When is breakfast served?",
        first["response"],
        "When does the pool close?",
        second["response"],
    ]
    assert (state["status"], state["data"]["plan"]) == ("answered", second["plan"])
    assert (record["id"], record["capabilityKey"]) == (history[-1]["provenanceId"], "tutor.answer")
    assert guest not in server.log.read_text()
