"""The time to plan a 300-room hotel, and chat latency while the solvers are busy, through a real server.

    python -m benchmarks.solving [--rooms 300] [--runs 10] [--chat-seconds 6]

Chat latency is from sendMessage to its acknowledgement, which follows the commit. It prints one line of JSON.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import httpx
import socketio

from tests.support.hotels import front_desk, housekeeping_day
from tests.support.process import ServerProcess

ROUTES, SHIFTS = "housekeeping.route_optimize", "staff.shift_optimize"


def percentiles(seconds):
    ordered = sorted(seconds)
    return {f"p{rank}_ms": round(1000 * ordered[len(ordered) * rank // 100], 1) for rank in (50, 95, 99)}


async def solve(http, key, inputs):
    started = time.perf_counter()
    response = await http.post("/api/v1/ai/complete", json={"capabilityKey": key, "inputs": inputs})
    return response.raise_for_status().json()["output"], time.perf_counter() - started


async def time_routes(http, rooms, runs):
    _, cold = await solve(http, ROUTES, housekeeping_day(rooms, seed=0))
    solved = [await solve(http, ROUTES, housekeeping_day(rooms, seed)) for seed in range(runs)]
    workloads = [[route["workMinutes"] + route["travelMinutes"] for route in plan["routes"]] for plan, _ in solved]
    return {
        "rooms": rooms,
        "staff": len(workloads[0]),
        "first_request_ms": round(1000 * cold),
        **percentiles(seconds for _, seconds in solved),
        "unassigned": sum(len(plan["unassigned"]) for plan, _ in solved),
        "busiest_less_idlest_minutes": round(statistics.mean(max(each) - min(each) for each in workloads), 1),
        "walking_minutes_each": round(statistics.mean(plan["travelMinutes"] for plan, _ in solved) / len(workloads[0])),
    }


async def time_chat(client, seconds):
    latencies, until = [], time.perf_counter() + seconds
    while (started := time.perf_counter()) < until:
        await client.call("sendMessage", {"content": "When is breakfast served?"}, "/agent-chat")
        latencies.append(time.perf_counter() - started)
        await asyncio.sleep(0.02)
    return {"messages": len(latencies), **percentiles(latencies)}


async def keep_solving(http, key, inputs, chat):
    solves = 0
    while not chat.done():
        await solve(http, key, inputs)
        solves += 1
    return solves


async def measure(server, arguments):
    admin = server.cli("token", "--tenant", "benchmark", "--role", "admin").stdout.strip()
    guest = server.cli("token", "--customer", "c1").stdout.strip()
    headers = {"Authorization": f"Bearer {admin}", "Cache-Control": "no-cache"}
    async with httpx.AsyncClient(base_url=server.url, headers=headers, timeout=60, trust_env=False) as http:
        (await http.put("/api/v1/projects/p1", json={"customerId": "c1"})).raise_for_status()
        routes = await time_routes(http, arguments.rooms, arguments.runs)
        client = socketio.AsyncClient()
        await client.connect(
            f"{server.url}?token={guest}&projectId=p1", namespaces=["/agent-chat"], transports=["websocket"]
        )
        try:
            await time_chat(client, 1)
            idle = await time_chat(client, arguments.chat_seconds)
            chat = asyncio.create_task(time_chat(client, arguments.chat_seconds))
            solves = await asyncio.gather(
                keep_solving(http, ROUTES, housekeeping_day(arguments.rooms), chat),
                keep_solving(http, SHIFTS, front_desk(people=40, days=28), chat),
            )
            return {
                "routes": routes,
                "chat_idle": idle,
                "chat_during_two_solves": {**await chat, "solves": sum(solves)},
            }
        finally:
            await client.disconnect()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rooms", type=int, default=300)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--chat-seconds", type=float, default=6)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ServerProcess(Path(folder), MELMASTOON_MESSAGES_PER_MINUTE=10**6) as server,
    ):
        print(json.dumps(asyncio.run(measure(server, arguments))))


if __name__ == "__main__":
    main()
