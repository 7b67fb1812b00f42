"""Inference side by side with Portkey, LiteLLM and TensorZero. Needs Linux, two cores, wrk and Node.

The subject has one core; wrk and the mock upstream share the other. Subjects take turns, and the median round counts.
Ours runs with authentication, masking and the fsynced record on. No peer writes a record.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.inference import peers
from tests.support.process import COMMAND, cli, environment
from tests.support.servers import free_port

HERE = Path(__file__).parent
WORKLOAD = json.loads((HERE / "workload.json").read_text())
CHAT = "/v1/chat/completions"
CHUNKS = 100


def pinned(core, command):
    return ["taskset", "-c", str(core), *map(str, command)]


@dataclass
class Subject:
    process: psutil.Process
    url: str
    headers: dict
    body: dict


class Bench(contextlib.ExitStack):
    def __init__(self, seconds, rounds):
        super().__init__()
        self.seconds, self.rounds = seconds, rounds
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory()))

    def start(self, core, command, port, **variables):
        log = self.enter_context((self.scratch / f"{port}.log").open("w"))
        variables = environment(self.scratch / str(port), **peers.QUIET, **variables)
        process = psutil.Popen(pinned(core, command), env=variables, cwd=self.scratch, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        while not any(link.status == "LISTEN" for link in process.net_connections()):
            assert process.poll() is None, (self.scratch / f"{port}.log").read_text()
            time.sleep(0.1)
        return process

    def upstream(self, *options):
        port = free_port()
        self.start(1, [sys.executable, HERE / "mock_upstream.py", "--port", port, *options], port)
        return f"http://127.0.0.1:{port}/v1"

    def ours(self, upstream, **variables):
        """The capability's route, and the OpenAI-compatible one."""
        port = free_port()
        (folder := self.scratch / str(port)).mkdir()
        variables |= {"MELMASTOON_OPENAI_BASE_URL": upstream, "MELMASTOON_OPENAI_API_KEY": "k", "APP_PORT": port}
        process = self.start(0, [*COMMAND, "serve"], port, MELMASTOON_REQUESTS_PER_MINUTE=10**9, **variables)
        token = cli(folder, "token", "--tenant", "bench", "--role", "admin", **variables).stdout.strip()
        url, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {token}", "Cache-Control": "no-cache"}
        httpx.post(f"{url}/api/v1/ai/capabilities", json=WORKLOAD["capability"], headers=headers).raise_for_status()
        return {
            "melmastoon": Subject(process, f"{url}/api/v1/ai/complete", headers, WORKLOAD["complete"]),
            "melmastoon /v1": Subject(process, url + CHAT, headers, WORKLOAD["chatCompletion"]),
        }

    def peer(self, name, upstream):
        port = free_port()
        command, headers = getattr(peers, name)(port, upstream, self.scratch)
        url = f"http://127.0.0.1:{port}{CHAT}"
        return {name: Subject(self.start(0, command, port), url, headers, WORKLOAD["chatCompletion"])}

    def load(self, subject, seconds, connections=32, **more):
        body, headers = json.dumps({**subject.body, **more}), {"Content-Type": "application/json", **subject.headers}
        answer = httpx.post(subject.url, content=body, headers=headers, timeout=60).raise_for_status().text
        assert "Amina" in answer or "[DONE]" in answer, answer
        (script := self.scratch / "request.lua").write_text(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\n')
        options = [part for name, value in headers.items() for part in ("-H", f"{name}: {value}")]
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "30s", "-s", script]
        cpu = sum(subject.process.cpu_times()[:2])
        report = subprocess.run(pinned(1, [*command, *options, subject.url]), capture_output=True, text=True).stdout
        assert not re.search("Non-2xx|Socket errors", report), report
        requests = int(re.search(r"(\d+) requests in", report)[1])
        figures = {
            "per_second": round(float(re.search(r"Requests/sec:\s+(\S+)", report)[1])),
            "cpu_us": round((sum(subject.process.cpu_times()[:2]) - cpu) / requests * 1e6),
            "rss_mb": subject.process.memory_info().rss // 2**20,
            "requests": requests,
            **{f"p{rank}": re.search(rf" {rank}%\s+(\S+)", report)[1] for rank in (50, 99)},
        }
        while subject.process.cpu_percent(0.2) > 20:  # What it still owes to closed connections is not the next one's.
            pass
        return figures

    def in_turns(self, title, turns):
        rounds = [{name: turn() for name, turn in turns.items()} for _ in range(self.rounds)]
        print(f"\n{title}")
        for name in turns:
            middle = statistics.median_low(each[name]["cpu_us"] for each in rounds)
            print(f"  {name:15}", next(each[name] for each in rounds if each[name]["cpu_us"] == middle), flush=True)

    def compare(self, title, subjects, **more):
        for subject in subjects.values():
            self.load(subject, 3, **more)
        self.in_turns(title, {name: lambda s=s: self.load(s, self.seconds, **more) for name, s in subjects.items()})


def gateway(bench):
    """Whole answers over HTTP."""
    upstream = bench.upstream()
    subjects = bench.ours(upstream) | bench.peer("portkey", upstream) | bench.peer("litellm", upstream)
    bench.compare("Whole answers, 32 connections", subjects)


def streams(bench):
    """Streams whose chunks arrive one by one, as a model's do."""
    upstream = bench.upstream("--chunks", CHUNKS, "--chunk-delay-ms", 5)
    subjects = {"melmastoon /v1": bench.ours(upstream)["melmastoon /v1"]} | bench.peer("portkey", upstream)
    bench.compare(f"Streams of {CHUNKS} chunks, 5 ms apart; CPU is for a whole stream", subjects, stream=True)


def library(bench):
    """In process."""
    upstream = bench.upstream()

    def turn(python, name):
        command = pinned(0, [python, HERE / "embedded.py", name, upstream, bench.seconds, 32])
        done = subprocess.run(command, env=environment(bench.scratch, **peers.QUIET), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    pythons = {"melmastoon": sys.executable, "tensorzero": peers.tensorzero_python()}
    bench.in_turns("In process, 32 at once", {name: lambda p=p, n=name: turn(p, n) for name, p in pythons.items()})


def crowd(bench):
    """1,000 calls in flight on an upstream that takes 200 ms."""
    subject = bench.ours(bench.upstream("--delay-ms", 200))["melmastoon"]
    print("\n1,000 in flight, 200 ms upstream\n ", bench.load(subject, 2 * bench.seconds, connections=1000))


def soak(bench):
    """Memory over a million requests."""
    subject, done = bench.ours(bench.upstream())["melmastoon"], 0
    print("\nResident memory")
    while done < 1_000_000:
        figures = bench.load(subject, 20)
        done += figures["requests"]
        print(f"  {done:>9,} requests: {figures['rss_mb']} MB, {figures['per_second']}/s", flush=True)


def main():
    parts = {part.__name__: part for part in (gateway, streams, library, crowd, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["gateway", "streams", "library", "crowd"], help=", ".join(parts))
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {1})
    for name in arguments.parts:
        with Bench(arguments.seconds, arguments.rounds) as bench:
            parts[name](bench)


main()
