"""The console's pages over a million provenance records: `python -m benchmarks.console [--postgres] [--records N]`.

The records are synthetic, spread over 30 days and every capability, and written through the real log.
"""

import argparse
import contextlib
import random
import statistics
import time
from datetime import timedelta

import uvloop

from melmastoon.testing import ManualClock, temporary_instance
from melmastoon_core.inference.provenance import Attempt, Provenance, Purpose, Status
from tests.support.console import Browser
from tests.support.http import served
from tests.support.servers import Postgres

BATCH = 2000
MODELS = [("gemini", "gemini-3.5-flash-lite")] * 8 + [("anthropic", "claude-sonnet-5-6"), ("local", "extractive")]
STATUSES = [Status.COMPLETED] * 97 + [Status.PENDING_REVIEW] * 2 + [Status.FAILED]


async def write_records(ai, clock, count):
    draw, keys = random.Random(1), [each.key for each in await ai.capabilities(tenant="acme")]

    def record():
        (provider, model), latency = draw.choice(MODELS), draw.lognormvariate(6.5, 0.6)
        used = {"provider": provider, "model": model, "tokens_in": 400, "tokens_out": 90, "cost_usd": 0.0003}
        return Provenance(
            id=clock.new_id(),
            tenant_id="acme",
            request_id=clock.new_id(),
            capability_key=draw.choice(keys),
            status=draw.choice(STATUSES),
            purpose=Purpose.LIVE,
            latency_ms=latency,
            input_hash="0" * 64,
            attempts=(Attempt(latency_ms=latency, **used),),
            created_at=clock.now(),
            **used,
        )

    clock.advance(days=-30)
    for _ in range(count // BATCH):
        records = []
        for _ in range(BATCH):
            clock.advance(seconds=timedelta(days=30).total_seconds() / count)
            records.append(record())
        async with ai.container.database().transaction() as transaction:
            ai.container.provenance_log().append(transaction, records)
    return records[0].id


async def measure(count, **store):
    clock = ManualClock()
    async with (
        temporary_instance(overrides={"clock": clock}, **store) as ai,
        served(ai) as api,
        Browser(api) as browser,
    ):
        some_id = await write_records(ai, clock, count)
        await browser.enter()
        filters = ["", "capability=tutor.answer", "status=failed", "purpose=live", "purpose=eval", f"before={some_id}"]
        paths = [
            *(f"?last={last}" for last in ("24+hours", "7+days", "30+days")),
            *(f"/provenance?{each}" for each in filters),
            f"/provenance/records/{some_id}",
            *("/reviews", "/playground", "/chat", "/prompts", "/prompts/tutor.answer", "/knowledge", "/settings"),
        ]
        for path in paths:
            times = []
            for _ in range(5):
                began = time.perf_counter()
                (await browser.get(f"{api.url}/console{path}")).raise_for_status()
                times.append((time.perf_counter() - began) * 1000)
            print(f"{statistics.median(times):6.0f} ms, the first {times[0]:4.0f}  /console{path}", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--records", type=int, default=1_000_000)
parser.add_argument("--postgres", action="store_true")
arguments = parser.parse_args()
with Postgres() if arguments.postgres else contextlib.nullcontext() as postgres:
    uvloop.run(
        measure(arguments.records, **({"database_url": postgres.url, "secret_key": "k" * 32} if postgres else {}))
    )
