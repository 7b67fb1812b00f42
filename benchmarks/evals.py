"""What a 1,000-case eval adds to the provider's own time. The target is under 2 s.

The provider answers at once and in process, so the whole run is ours: rendering, masking, validation, grading,
provenance and the stored report. A candidate is compared with the active version, so each case is asked twice.

    python benchmarks/evals.py [--cases 1000] [--rounds 3] [--latency-ms 0]
"""

import argparse
import asyncio
import math
import statistics
import time

from melmastoon.testing import ScriptedProvider, temporary_instance

TARGET_S_PER_CASE = 2 / 1000


def definition(cases: int) -> dict[str, object]:
    graders = [{"type": "exact", "path": "urgent", "value": True}, {"type": "contains", "path": "why", "value": "leak"}]
    return {
        "key": "bench.triage",
        "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
        "outputSchema": {"type": "object", "properties": {"urgent": {"type": "boolean"}, "why": {"type": "string"}}},
        "prompt": {"system": "Say whether a guest's request is urgent, and why.", "userTemplate": "Request: {{text}}"},
        "primaryModel": "gpt-4o-mini",
        "evalCases": [
            {"id": str(n), "inputs": {"text": f"Water is leaking through the ceiling of room {n}."}, "graders": graders}
            for n in range(cases)
        ],
    }


async def measure(cases: int, rounds: int, latency_s: float) -> None:
    async def answer(request: object) -> dict[str, object]:
        await asyncio.sleep(latency_s)
        return {"urgent": True, "why": "A leak damages the room."}

    async with temporary_instance(providers={"openai": ScriptedProvider(answer)}) as ai:
        await ai.catalog.register(definition(cases), tenant="bench")
        await ai.prompts.draft("bench.triage", {"system": "Say whether it is urgent, and why."}, tenant="bench")
        waves = math.ceil(cases / ai.container.settings().eval_concurrency)
        for name, version, calls in (("The active version alone", "active", 1), ("A candidate and the active", 2, 2)):
            added, cpu = [], []
            for _ in range(rounds):
                started, cpu_started = time.perf_counter(), time.process_time()
                run = await ai.evals.run("bench.triage", version, tenant="bench")
                added.append(time.perf_counter() - started - waves * calls * latency_s)
                cpu.append(time.process_time() - cpu_started)
                assert run.report is not None
                assert run.report.pass_rate == 1
            median = statistics.median(added)
            verdict = "met" if median < TARGET_S_PER_CASE * cases else "MISSED"
            print(
                f"{name}: {cases} cases add {median:.2f} s ({statistics.median(cpu):.2f} s of CPU). Target {verdict}."
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--latency-ms", type=float, default=0, help="The provider's own time for each call.")
    options = parser.parse_args()
    asyncio.run(measure(options.cases, options.rounds, options.latency_ms / 1000))
