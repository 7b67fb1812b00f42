"""The edge: a backlog's sync, an answer's delay when the link fails, and the local runtimes' speed.

python -m benchmarks.edge sync [--records 100000]
python -m benchmarks.edge link
python -m benchmarks.edge models
"""

import argparse
import asyncio
import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from melmastoon.testing import temporary_instance
from melmastoon_core.inference.models import AttemptFailed, Message, ModelRequest, OutputFormat
from tests.support import edge_models
from tests.support.desk import add_backlog
from tests.support.link import Line
from tests.support.process import COMMAND, ServerProcess, cli, environment

STORY = "Tell a very long story about the history of the United States of America, year by year."
LONG_TEXT = {"type": "object", "properties": {"story": {"type": "string", "minLength": 900}}, "required": ["story"]}


@contextlib.contextmanager
def cloud_and_desk():
    """A running cloud, a folder for the desk, and the desk's token."""
    with tempfile.TemporaryDirectory() as root:
        cloud_folder, desk_folder = Path(root) / "cloud", Path(root) / "desk"
        cloud_folder.mkdir()
        desk_folder.mkdir()
        with ServerProcess(cloud_folder, MELMASTOON_EMBEDDINGS_MODEL="off") as cloud:
            token = cloud.cli("token", "--tenant", "acme", "--role", "edge", "--subject", "desk").stdout.strip()
            yield cloud, desk_folder, token


async def sync(records):
    with cloud_and_desk() as (cloud, desk, token):
        async with temporary_instance(data_dir=desk / "data") as store:
            await add_backlog(store, records)
        variables = environment(desk, MELMASTOON_CLOUD_URL=cloud.url, MELMASTOON_CLOUD_TOKEN=token)
        server, started = psutil.Process(cloud.process.pid), time.perf_counter()
        node = psutil.Popen([*COMMAND, "sync"], env=variables, cwd=desk, stdin=subprocess.DEVNULL)
        sides = {"node": node, "cloud": server}
        peak, cpu, cpu_before = dict.fromkeys(sides, 0), {}, {"node": 0, "cloud": sum(server.cpu_times()[:2])}
        while node.poll() is None:
            with contextlib.suppress(psutil.Error):
                for name, process in sides.items():
                    peak[name] = max(peak[name], process.memory_info().rss)
                    cpu[name] = sum(process.cpu_times()[:2]) - cpu_before[name]
            time.sleep(0.05)
        print(f"{records:,} records in {time.perf_counter() - started:.1f} s, with the command's start")
        for name in sides:
            print(f"{name}: {cpu[name]:.1f} s of CPU, {peak[name] / 1e6:.0f} MB at most")
        verdicts = cloud.cli("audit", "verify").stdout, cli(desk, "audit", "verify").stdout
        assert verdicts == (f"The log is intact: {records:,} records.\n",) * 2, verdicts


async def link():
    with cloud_and_desk() as (cloud, desk, token):
        settings = {"data_dir": desk, "models_dir": desk, "cloud_token": token, "embeddings_model": "off"}
        async with Line(cloud.url) as line, temporary_instance(cloud_url=line.url, **settings) as ai:

            async def timed(what, times=1):
                spans = []
                for _ in range(times):
                    started = time.perf_counter()
                    await ai.complete("tutor.answer", {"question": "How do I sync?"}, tenant="acme", use_cache=False)
                    spans.append((time.perf_counter() - started) * 1000)
                print(f"{what}: {statistics.median(spans):.1f} ms")

            await ai.sync.now()
            await timed("forwarded, median", 50)
            line.go_silent()
            await timed("first after a silent cut")
            await timed("offline, median", 50)
            line.restore()
            await ai.sync.now()
            line.cut()
            await timed("first after a reset connection")


async def models():
    runs = [
        ("onnxruntime-genai", edge_models.onnx(), None, None),
        ("onnxruntime-genai with a schema", edge_models.onnx(), None, OutputFormat("story", LONG_TEXT)),
        ("ctransformers", edge_models.ggml(), "gpt2", None),
    ]
    for runtime, path, model_type, form in runs:
        async with temporary_instance(edge_model=str(path), edge_model_type=model_type) as ai:
            model = ai.container.models().resolve("phi-3-mini-4k-instruct")
            request = ModelRequest(messages=(Message("user", STORY),), max_output_tokens=100, output_format=form)
            rates = [await tokens_per_second(ai.container.models().provider(model), model, request) for _ in range(3)]
            print(f"{runtime}, {path.name}: {statistics.median(rates):.0f} tokens/s")


async def tokens_per_second(provider, model, request):
    """From the first token to the last, as the server gets them."""
    arrivals = []
    try:
        reply = await provider.generate(model, request, lambda _: arrivals.append(time.perf_counter()))
    except AttemptFailed as error:
        if (reply := error.partial) is None:
            raise
    return (reply.usage.output_tokens - 1) / (arrivals[-1] - arrivals[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["sync", "link", "models"])
    parser.add_argument("--records", type=int, default=100_000)
    options = parser.parse_args()
    asyncio.run({"sync": lambda: sync(options.records), "link": link, "models": models}[options.what]())
