"""One library's turn: `embedded.py melmastoon|tensorzero UPSTREAM SECONDS CONCURRENCY`. Prints JSON."""

import asyncio
import contextlib
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import uvloop

WORKLOAD = json.loads(Path(__file__).with_name("workload.json").read_text())
CAPABILITY, INPUTS = WORKLOAD["capability"], WORKLOAD["complete"]["inputs"]


@contextlib.asynccontextmanager
async def melmastoon(upstream, scratch):
    from melmastoon import Melmastoon

    settings = {"data_dir": scratch, "openai_base_url": upstream, "openai_api_key": "k", "requests_per_minute": 10**9}
    async with Melmastoon.open(**settings) as ai:
        await ai.catalog.register(CAPABILITY, tenant="bench")

        async def call():
            return (await ai.complete(CAPABILITY["key"], INPUTS, tenant="bench", use_cache=False)).output

        yield call


@contextlib.asynccontextmanager
async def tensorzero(upstream, scratch):
    from tensorzero import AsyncTensorZeroGateway

    files = {
        "in.json": json.dumps(CAPABILITY["inputSchema"]),
        "out.json": json.dumps(CAPABILITY["outputSchema"]),
        "system.txt": CAPABILITY["prompt"]["system"],
        "user.txt": CAPABILITY["prompt"]["userTemplate"].replace(
            "{{#extras}}\n- {{name}}: {{price}}\n{{/extras}}\n",
            "{% for e in extras %}- {{e.name}}: {{e.price}}\n{% endfor %}",
        ),
        "config.toml": f"""
            gateway.observability.enabled = false
            gateway.disable_pseudonymous_usage_analytics = true
            models.mock.routing = ["openai"]
            [models.mock.providers.openai]
            type = "openai"
            model_name = "gpt-6-luna"
            api_base = "{upstream}"
            api_key_location = "none"
            [functions.draft]
            type = "json"
            user_schema = "in.json"
            output_schema = "out.json"
            [functions.draft.variants.only]
            type = "chat_completion"
            model = "mock"
            json_mode = "strict"
            system_template = "system.txt"
            user_template = "user.txt"
        """,
    }
    for name, text in files.items():
        (scratch / name).write_text(text)
    request = {"messages": [{"role": "user", "content": [{"type": "template", "name": "user", "arguments": INPUTS}]}]}
    async with await AsyncTensorZeroGateway.build_embedded(config_file=str(scratch / "config.toml")) as gateway:

        async def call():
            return (await gateway.inference(function_name="draft", input=request)).output.parsed

        yield call


async def drive(call, seconds, concurrency):
    until, done = time.perf_counter() + seconds, 0

    async def client():
        nonlocal done
        while time.perf_counter() < until:
            assert (await call())["tone"] == "warm"
            done += 1

    await asyncio.gather(*(client() for _ in range(concurrency)))
    return done


async def main(subject, upstream, seconds, concurrency):
    with tempfile.TemporaryDirectory() as scratch:
        async with {"melmastoon": melmastoon, "tensorzero": tensorzero}[subject](upstream, Path(scratch)) as call:
            await drive(call, 1, int(concurrency))
            began, cpu = time.perf_counter(), time.process_time()
            done = await drive(call, float(seconds), int(concurrency))
            figures = {
                "per_second": round(done / (time.perf_counter() - began)),
                "cpu_us": round((time.process_time() - cpu) / done * 1e6),
                "rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
            }
    print(json.dumps(figures))


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
