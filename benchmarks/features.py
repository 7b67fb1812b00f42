"""Every feature's local path, through each interface and on both stores, at its usual size and ten times that.

    python -m benchmarks.features [--no-cli] [WORD ...]

It prints the p95 in milliseconds of a second's calls (three at least) after one to warm up. A command is timed once,
as a whole process. Words choose the features whose names hold them.
"""

import argparse
import asyncio
import itertools
import json
import math
import os
import tempfile
import time
from pathlib import Path

import httpx
import uvloop

from benchmarks.larger import LARGER, TIMES
from melmastoon import Document, Melmastoon
from tests.support.chat import chat_client
from tests.support.process import ServerProcess
from tests.support.servers import Postgres

AI = "/api/v1/ai"
NOTE = "The guest in room 214 asks for a late check-out. Write to guest@example.org or call +33 6 12 34 56 78. "
FAR_FROM_BAR = {"currency": "USD", "bar": "100", "occupancy": 0.99, "leadDays": 30, "pace": 2}
SERIAL = itertools.count()


async def p95_ms(call, warm_up=True):
    if warm_up:
        await call()
    times = []
    while not times or (warm_up and (len(times) < 3 or sum(times) < 1) and len(times) < 200):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return sorted(times)[math.ceil(len(times) * 0.95) - 1] * 1000


class Interfaces:
    """Each feature gives what to call, by interface."""

    def __init__(self, ai, server, http):
        self.ai, self.server, self.http = ai, server, http

    async def post(self, path, body):
        return (await self.http.post(AI + path, json=body)).raise_for_status().json()

    def command(self, *arguments, stdin=None):
        return lambda: asyncio.to_thread(self.server.cli, *arguments, stdin=stdin)

    def capability(self, key, inputs):
        return {
            "library": lambda: self.ai.complete(key, inputs, tenant="demo", use_cache=False),
            "http": lambda: self.post("/complete", {"capabilityKey": key, "inputs": inputs}),
            "cli": self.command("run", key, "-", "--no-cache", stdin=json.dumps(inputs)),
        }

    def redact(self, size):
        text = NOTE * 5 * size
        return {"library": lambda: self.ai.redact(text), "http": lambda: self.post("/redact", {"text": text})}

    def add_document(self, size):
        def text():
            return "\n\n".join(f"## Note {next(SERIAL)}\n\n{NOTE * 3}" for _ in range(5 * size))

        return {
            "library": lambda: self.ai.knowledge.add([Document(id="a", text=text())], tenant="demo", namespace="n"),
            "http": lambda: self.post("/knowledge/n/documents", {"documents": [{"id": "a", "text": text()}]}),
        }

    def search(self, size):
        query = "verify the provenance log " * size
        return {
            "library": lambda: self.ai.knowledge.search(query, tenant="demo", namespace="kb_global"),
            "http": lambda: self.post("/knowledge/kb_global/search", {"query": query}),
        }

    def hold_and_approve(self, size):
        inputs = {**FAR_FROM_BAR, "competitorRates": ["140", "150", "160"] * size}

        async def by_library():
            held = await self.ai.complete("pricing.suggest", inputs, tenant="demo")
            await self.ai.reviews.approve(held.review_id, tenant="demo")

        async def by_http():
            held = await self.post("/complete", {"capabilityKey": "pricing.suggest", "inputs": inputs})
            await self.post(f"/reviews/{held['reviewId']}/decision", {"decision": "approve"})

        return {"library": by_library, "http": by_http}

    def draft_prompt(self, size):
        changes = {"system": "\n".join(f"Mention rule {n} of the house where it applies." for n in range(10 * size))}
        return {
            "library": lambda: self.ai.prompts.draft("tutor.answer", changes, tenant="demo"),
            "http": lambda: self.post("/prompts/tutor.answer/versions", changes),
        }

    def chat(self, size):
        answers = asyncio.Queue()
        self.socket.io.on("message", answers.put_nowait, "/agent-chat")

        async def by_socket():
            await self.socket.send(f"How do I set a monthly budget of {next(SERIAL)}? " * size)
            await answers.get()

        return {"socket": by_socket}

    def features(self, capabilities):
        for each in capabilities:
            if grow := LARGER.get(each.key):
                sizes = (self.capability(each.key, inputs) for inputs in (each.example, grow(each.example)))
                yield f"{each.key} ({each.latency_target_ms:,})", *sizes
        for feature in (self.redact, self.add_document, self.search, self.hold_and_approve, self.draft_prompt):
            yield feature.__name__.replace("_", " "), feature(1), feature(TIMES)
        yield "chat", self.chat(1), None
        yield "chat, larger", self.chat(TIMES), None


async def measure(settings, arguments, with_cli):
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"requests_per_minute": 10**9, "messages_per_minute": 10**9, "embeddings_model": "", **settings}
        settings["speech_model"] = os.environ.get("MELMASTOON_SPEECH_MODEL", "")
        variables = {f"MELMASTOON_{name.upper()}": value for name, value in settings.items()}
        given = {name: value for name, value in settings.items() if value}
        with ServerProcess(Path(scratch), **variables) as server:
            staff = server.cli("token", "--tenant", "demo", "--role", "admin").stdout.strip()
            headers = {"Authorization": f"Bearer {staff}", "Cache-Control": "no-cache"}
            async with (
                Melmastoon.open(data_dir=Path(scratch) / "data", jobs=False, **given) as ai,
                httpx.AsyncClient(base_url=server.url, headers=headers, timeout=120, trust_env=False) as http,
            ):
                await ai.chat.register_project("p1", customer="c1", tenant="demo")
                interfaces = Interfaces(ai, server, http)
                customer = server.cli("token", "--customer", "c1").stdout.strip()
                async with chat_client(server.url, customer) as interfaces.socket:
                    for name, *sizes in interfaces.features(await ai.capabilities(tenant="demo")):
                        if not arguments.words or any(word in name for word in arguments.words):
                            await report(name, list(filter(None, sizes)), with_cli)


async def report(name, sizes, with_cli):
    cells = []
    for interface in (each for each in sizes[0] if with_cli or each != "cli"):
        figures = [f"{await p95_ms(size[interface], interface != 'cli'):,.1f}" for size in sizes]
        cells.append(f"{interface} {' / '.join(figures):17}")
    print(f"  {name:38}", *cells, flush=True)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--no-cli", action="store_true")
    arguments = parser.parse_args()
    print("SQLite: p95 ms, usual / ten times larger; the target is in brackets")
    await measure({}, arguments, not arguments.no_cli)
    print("PostgreSQL")
    with Postgres() as postgres:
        await measure({"database_url": postgres.url, "secret_key": "k" * 32}, arguments, with_cli=False)


uvloop.run(main())
