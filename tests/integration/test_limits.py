"""The main limits of docs/limits.md, tried far past them on a real server whose memory is capped."""

import gzip
import importlib
import re
import sys
from pathlib import Path

import aiohttp
import httpx
import psutil
import pytest

from tests.support.chat import NAMESPACE, chat_client
from tests.support.process import ServerProcess
from tests.support.waiting import until

# orjson reserves a dozen times a body's size, and touches little of it. So what is resident has a bound of its own.
HEADROOM_BYTES = 600_000_000
MAX_RESIDENT_KB = 350_000
MB = b"x" * 1_000_000
COMPLETE = "/api/v1/ai/complete"
STATED = {
    "A request's body, once decompressed": "melmastoon.http.routing.MAX_BODY_BYTES",
    "The nesting of JSON": "melmastoon_core.json_values.MAX_NESTING",
    "Evals of a tenant that run at once": "melmastoon_core.evals.run_eval.MAX_RUNNING_PER_TENANT",
    "Jobs that wait for one pool of solvers or local models": "melmastoon_adapters.workers.pool.MAX_WAITING",
    "Writes that wait for the database": "melmastoon_adapters.sql.group_commit.MAX_WAITING",
    "A message": "melmastoon_core.chat.values.MAX_MESSAGE_BYTES",
    "A socket's packet or a polling request": "melmastoon.sockets.transport.MAX_PACKET_BYTES",
    "What a client leaves unread": "melmastoon.sockets.transport.MAX_BACKLOG_BYTES",
    "An agent's response": "melmastoon_adapters.chat.wire.MAX_RESPONSE_BYTES",
    "A photo or recording, once decoded from base64": "melmastoon_core.catalog.media.MAX_BYTES",
    "Text that is masked for a cloud model": "melmastoon_adapters.privacy.masking.MAX_TEXT_CHARS",
    "Text to redact": "melmastoon_adapters.privacy.redact.MAX_CHARS",
    "A provider's answer": "melmastoon_adapters.providers.transport.MAX_ANSWER_BYTES",
    "A provider's stream": "melmastoon_adapters.providers.transport.MAX_STREAM_BYTES",
    "Messages": "melmastoon.http.openai_protocol.MAX_MESSAGES",
    "Tools": "melmastoon.http.openai_protocol.MAX_TOOLS",
    "A schema": "melmastoon.http.openai_protocol.MAX_SCHEMA_BYTES",
    "A file": "melmastoon_core.knowledge.values.MAX_FILE_BYTES",
    "A document's text": "melmastoon_core.knowledge.values.MAX_TEXT_CHARS",
    "A document's sections": "melmastoon_core.knowledge.values.MAX_CHUNKS",
    "A query": "melmastoon_core.knowledge.values.MAX_QUERY_CHARS",
    "A prompt with its schemas and examples": "melmastoon_core.prompts.lint_prompt.MAX_PROMPT_BYTES",
    "Cases in a suite": "melmastoon_core.evals.suite.MAX_CASES",
    "A CSV or Excel file": "melmastoon_adapters.tables.files.MAX_BYTES",
    "Its rows": "melmastoon_adapters.tables.reader.MAX_ROWS",
    "Project ids, or request ids, in one erasure": "melmastoon_core.erasure.MAX_IDS",
    "Records in one batch from an edge node": "melmastoon_core.sync.contract.MAX_BATCH",
}


def test_the_manual_states_the_limits_of_the_code():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    units = {"kB": 1000, "MB": 1_000_000, "MiB": 2**20}
    rows = re.findall(r"\| ([^|]+) \| ([\d,]+) ?(\w*)[^|]*\|$", page, re.MULTILINE)
    stated = {what: int(number.replace(",", "")) * units.get(unit, 1) for what, number, unit in rows}
    for what, name in STATED.items():
        module, _, constant = name.rpartition(".")
        assert stated[what] == getattr(importlib.import_module(module), constant), what


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("Only Linux can cap a running process's memory.")
    rates = {"MELMASTOON_REQUESTS_PER_MINUTE": 5, "MELMASTOON_MESSAGES_PER_MINUTE": 5}
    with ServerProcess(tmp_path_factory.mktemp("limits"), **rates) as server:
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM_BYTES,) * 2)
        token = server.cli("token", "--tenant", "acme", "--role", "admin").stdout.strip()
        server.guest = server.cli("token", "--customer", "ann").stdout.strip()
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as server.client:
            server.client.put("/api/v1/projects/p1", json={"customerId": "ann"}).raise_for_status()
            yield server
            assert server.client.get("/readyz").is_success
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        assert int(peak[1]) < MAX_RESIDENT_KB
        assert '"level":"error"' not in server.log.read_text()


def inputs(text):
    return b'{"capabilityKey": "tutor.answer", "inputs": %b}' % text


TOO_MUCH = {
    "a body of known length": (COMPLETE, lambda: MB * 26, {}, "25 MB"),
    "a body of 400 MB in chunks": (COMPLETE, lambda: (MB for _ in range(400)), {}, "25 MB"),
    "a gigabyte, compressed": (COMPLETE, lambda: gzip.compress(MB * 10) * 100, {"Content-Encoding": "gzip"}, "25 MB"),
    "nesting just past": (COMPLETE, lambda: inputs(b'{"a":' * 64 + b"1" + b"}" * 64), {}, "64 levels"),
    "nesting far past": (COMPLETE, lambda: inputs(b"[" * 5_000_000 + b"]" * 5_000_000), {}, "64 levels"),
    "a question": (COMPLETE, lambda: inputs(b'{"question": "%b"}' % (MB * 20)), {}, "8000"),
    "text to redact": ("/api/v1/ai/redact", lambda: b'{"text": "%b"}' % (MB * 20), {}, "1,000,000"),
    "a query": ("/api/v1/ai/knowledge/n/search", lambda: b'{"query": "%b"}' % (MB * 20), {}, "8,000"),
    "a document": (
        "/api/v1/ai/knowledge/n/documents",
        lambda: b'{"documents": [{"id": "d", "title": "t", "text": "%b"}]}' % (MB * 20),
        {},
        "2,000,000",
    ),
    "messages": (
        "/v1/chat/completions",
        lambda: b'{"model": "m", "messages": [%b]}' % b",".join([b'{"role": "user", "content": "x"}'] * 200_000),
        {},
        "10,?000",
    ),
}


@pytest.mark.parametrize(("path", "body", "headers", "limit"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_too_much_is_refused_in_a_few_words_that_name_the_limit(server, path, body, headers, limit):
    response = server.client.post(path, content=body(), headers=headers)
    assert response.is_client_error, response.text[:1000]
    assert re.search(limit, response.text), response.text[:1000]
    assert len(response.text) < 2000


def test_a_flood_of_requests_is_told_when_to_come_back(server):
    answers = [server.client.post(COMPLETE, content=inputs(b'{"question": "Why?"}')) for _ in range(20)]
    refused = [each for each in answers if each.status_code == 429]
    assert len(refused) >= 10
    assert all(int(each.headers["Retry-After"]) > 0 for each in refused)


async def test_a_socket_refuses_a_long_message_a_flood_and_a_huge_packet(server):
    async with chat_client(server.url, server.guest) as client:
        await client.emit("sendMessage", {"content": "x" * 1_000_001})
        assert "1,000,000 bytes" in (await client.got("exception"))[0]["message"]
        for _ in range(50):
            await client.emit("sendMessage", {"content": "Why?"})
        await until(lambda: len(client.seen["exception"]) + len(client.seen["messageSent"]) == 51)
        assert 5 <= len(client.seen["messageSent"]) <= 10
    url = f"{server.url}/socket.io/?EIO=4&transport=polling"
    async with aiohttp.ClientSession() as http, http.get(url) as opened:
        sid = re.search(r'"sid":"([^"]+)"', await opened.text())[1]
        async with http.post(f"{url}&sid={sid}", data=f"42{NAMESPACE},{'x' * 4_000_000}".encode()[:4_000_001]) as sent:
            assert sent.status == 400


def test_a_compressed_body_within_the_limit_is_read_and_a_cut_one_is_refused(server):
    body, headers = gzip.compress(b'{"text": "Hello"}'), {"Content-Encoding": "gzip"}
    assert server.client.post("/api/v1/ai/redact", content=body, headers=headers).json()["text"] == "Hello"
    assert server.client.post("/api/v1/ai/redact", content=body[:-6], headers=headers).status_code == 400
