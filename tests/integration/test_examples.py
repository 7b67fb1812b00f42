"""The programs under examples/, run as their readers would."""

import asyncio
import importlib
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import socketio
from aiohttp import web
from aiohttp.test_utils import TestServer

from melmastoon import Melmastoon, errors
from melmastoon.testing import ScriptedProvider
from tests.support.chat import queue_settings
from tests.support.http import served
from tests.support.process import environment
from tests.support.waiting import until

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("MELMASTOON_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("MELMASTOON_EMBEDDINGS_MODEL", "off")
    monkeypatch.delenv("AI_URL", raising=False)
    return importlib.import_module


async def ask_fastapi(app):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://service")
    async with app.router.lifespan_context(app), client:
        assert (await client.get("/help", params={"question": ""})).status_code == 422
        answer = (await client.get("/help", params={"question": "How do I set a budget?"})).json()
    assert "budget" in answer["output"]["answer"].lower()
    return answer["provenanceId"]


async def test_inside_fastapi_embedded_and_then_remote(example, ai, monkeypatch):
    app = example("fastapi_service").app
    await ask_fastapi(app)
    async with served(ai) as http:
        monkeypatch.setenv("AI_URL", http.url)
        monkeypatch.setenv("AI_TOKEN", http.token("caller"))
        assert await ai.provenance(await ask_fastapi(app), tenant="acme")


async def test_inside_aiohttp(example):
    service = example("aiohttp_service")
    app = service.create_app()

    async def hosts_own(request):
        return web.Response(text=f"host {len(await request.read())}")

    app.router.add_route("*", "/{anything:.*}", hosts_own)
    async with TestServer(app) as server, httpx.AsyncClient(base_url=str(server.make_url("")), trust_env=False) as http:
        url, ai = str(http.base_url).rstrip("/"), app[service.AI]
        for path in ("/", "/api", "/api/v1/rooms", "/static/site.css", "/healthz"):
            assert (await http.get(path)).text == "host 0"
        assert (await http.get("/console/")).headers["Content-Security-Policy"]
        assert (await http.options("/api/v1/ai/complete")).status_code == 204

        assert (await http.post("/upload", content=b"x" * 2_000_000)).status_code == 413
        async with Melmastoon.connect(url, token=ai.tokens.staff("caller", tenant="acme")) as remote:
            with pytest.raises(errors.CapabilityNotFound):
                await remote.complete("none", {"text": "x" * 2_000_000}, tenant="acme")
        with pytest.raises(errors.Misconfigured, match="once"):
            await ai.mount(app)

        client, pushes = socketio.AsyncClient(), asyncio.Queue()
        client.on("message", pushes.put_nowait, "/agent-chat")
        await client.connect(url, auth=(await http.post("/chat")).json(), namespaces=["/agent-chat"])
        assert await client.call("whoAmI", {}, "/agent-chat") == {"customer": "guest-1"}
        sent = await client.call("sendMessage", {"content": "Hello?"}, "/agent-chat")
        assert (await asyncio.wait_for(pushes.get(), 60))["messageId"] == sent["messageId"]
        await client.disconnect()


async def test_mounting_refuses_to_shadow_a_hosts_route(ai):
    app = web.Application()
    app.router.add_static("/healthz", EXAMPLES)
    with pytest.raises(errors.Misconfigured, match="already serves /healthz"):
        await ai.mount(app, probes=True)


async def test_an_external_agent_on_rabbitmq(open_ai, rabbitmq, tmp_path):
    names = queue_settings(rabbitmq)
    ai = await open_ai(**names)
    await ai.chat.register_project("p1", customer="c1", tenant="acme")
    await ai.chat.send("p1", "When is breakfast?", customer="c1")
    await until(lambda: not ai.container.message_log().owes_requests)
    queues = names["rabbitmq_request_queue"], names["rabbitmq_responses_exchange"]
    command = [sys.executable, EXAMPLES / "rabbitmq_agent.py", str(rabbitmq.url), *queues]
    with subprocess.Popen(command, env=environment(tmp_path)) as agent:
        try:
            await until(lambda: agent.poll() or ai.chat.state("p1", customer="c1"), 90)
        finally:
            agent.terminate()
    assert (await ai.chat.history("p1", customer="c1")).data[0].content == "Breakfast is from 7 to 10."


async def test_a_custom_capability_overrules_a_wrong_model(example, open_ai, tmp_path):
    command = [sys.executable, "-m", "laundry"]
    printed = subprocess.check_output(command, cwd=EXAMPLES, env=environment(tmp_path), text=True)
    assert printed.startswith("{'loads': 3, 'minutes': 135} by")

    model = ScriptedProvider({"loads": 1, "minutes": 45})
    ai = await open_ai(capability_folders=[example("laundry").FOLDER], providers={"gemini": model})
    result = await ai.complete("laundry.estimate", {"kilograms": 20}, tenant="acme")
    assert model.requests
    assert (result.output["loads"], result.provenance.local) == (3, True)
