"""Melmastoon beside the NestJS baseline, on the same private servers and under the same driver."""

import argparse
import contextlib
import json
import math
import statistics
import time

import httpx
import jwt
from rig import SECRET, Rig

LONG_THREAD = 100_000
THEIR_LONG_THREAD = """
INSERT INTO walrider_threads (id, project_id) VALUES (gen_random_uuid(), '{project}');
INSERT INTO walrider_messages (thread_id, role, content)
SELECT id, (CASE n % 2 WHEN 1 THEN 'USER' ELSE 'ASSISTANT' END)::"WalriderRole", repeat('x', 200)
FROM walrider_threads, generate_series(1, {count}) n WHERE project_id = '{project}' ORDER BY n;
"""


def history_ms(url, pair, page):
    token = jwt.encode({"sub": pair["customerId"], "exp": time.time() + 3600}, SECRET)
    times = []
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        for _ in range(15):
            start = time.perf_counter()
            body = http.get(f"/api/v1/agents/{pair['projectId']}/history", params={"page": page}).json()
            times.append(1000 * (time.perf_counter() - start))
            assert (len(body["data"]), body["meta"]["total"]) == (50, LONG_THREAD), body.get("meta", body)
    return statistics.median(times)


def measure(rig, gateway, options):
    figures = {}
    with gateway() as (url, pid):
        idle = rig.load(url, pid, "--mode", "idle", "--sockets", 2000, "--drain", 2)
        assert idle["ok"], idle
        figures["KB per idle socket"] = idle["serverRssKbPerConnection"]
        for clients, warmup, seconds in ((50, 6, options.seconds), (1, 1, 4), (1000, 3, options.seconds / 2)):
            run = rig.load(url, pid, "--clients", clients, "--warmup", warmup, "--seconds", seconds, "--drain", 20)
            print(gateway.__name__, json.dumps(run), flush=True)
            cpu = run["cpuUsPerRoundTrip"]
            faults = [*run["lost"].values(), *run["duplicated"].values(), run["misrouted"], run["disconnected"]]
            figures[f"{clients} clients: round trips/s"] = run["roundTripsPerSec"]
            figures[f"{clients} clients: gateway CPU µs per round trip"] = cpu["server"] or math.nan
            figures[f"{clients} clients: all CPU µs per round trip"] = sum(filter(None, cpu.values()))
            figures[f"{clients} clients: reply p50 ms"] = run["replyMs"]["p50"] or math.nan
            figures[f"{clients} clients: reply p99 ms"] = run["replyMs"]["p99"] or math.nan
            figures[f"{clients} clients: lost, repeated or cut off"] = sum(faults)
        for name, page in (("first", 1), ("last", LONG_THREAD // 50)):
            figures[f"history of {LONG_THREAD:,}: {name} page, median ms"] = history_ms(url, rig.pairs[-1], page)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of the run with 50 clients")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        rig = Rig(stack, erlang_options="")  # The broker as it comes.
        rig.sql(THEIR_LONG_THREAD.format(project=rig.pairs[-1]["projectId"], count=LONG_THREAD))
        rig.import_history()
        rig.sql("VACUUM ANALYZE; CHECKPOINT;")
        theirs, ours = measure(rig, rig.nestjs, options), measure(rig, rig.melmastoon, options)
    print(f"\n{'':48}{'NestJS':>10}{'Melmastoon':>12}{'ratio':>8}")
    for name in ours:
        ratio = f"{ours[name] / theirs[name]:8.2f}" if theirs[name] else ""
        print(f"{name:48}{theirs[name]:10,.1f}{ours[name]:12,.1f}{ratio}")
    if any(count for name, count in ours.items() if "lost" in name):
        raise SystemExit("Melmastoon lost or repeated messages.")


if __name__ == "__main__":
    main()
