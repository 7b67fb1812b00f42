"""What importing the library costs, and what each way in adds to a call. Run it with `python benchmarks/library.py`."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable

import httpx

from melmastoon import Melmastoon
from melmastoon.http.server import serving
from melmastoon.testing import temporary_blocking_instance, temporary_instance

IMPORTS = ["import melmastoon", "from melmastoon import Melmastoon", "from melmastoon import *"]
CALLS = 300
KEY, INPUTS = "tutor.answer", {"question": "How do I set a budget?"}


def import_cpu_ms(statement: str) -> float:
    code = f"import time; start = time.process_time(); {statement}; print(time.process_time() - start)"
    return 1000 * statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7))


async def measure(name: str, call: Callable[[], Awaitable[object]]) -> None:
    """Cache hits, one at a time. The CPU is the client's and the server's together."""
    await call()
    cpu, times = time.process_time(), []
    for _ in range(CALLS):
        start = time.perf_counter()
        await call()
        times.append(time.perf_counter() - start)
    cpu_ms = 1000 * (time.process_time() - cpu) / CALLS
    print(f"{name:<34}{cpu_ms:7.2f} ms CPU, {1000 * statistics.median(times):.2f} ms median")


async def main() -> None:
    for statement in IMPORTS:
        print(f"{statement:<34}{import_cpu_ms(statement):7.2f} ms CPU")
    with temporary_blocking_instance() as blocking:

        async def call_blocking() -> None:
            blocking.complete(KEY, INPUTS, tenant="acme")

        await measure("blocking", call_blocking)
    async with temporary_instance() as ai, serving(ai.container) as url:
        await measure("embedded", lambda: ai.complete(KEY, INPUTS, tenant="acme"))
        token = ai.tokens.staff("caller", tenant="acme")
        async with Melmastoon.connect(url, token=token) as remote:
            await measure("remote", lambda: remote.complete(KEY, INPUTS, tenant="acme"))
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
            body = {"capabilityKey": KEY, "inputs": INPUTS}
            await measure("httpx on the HTTP API", lambda: http.post(f"{url}/api/v1/ai/complete", json=body))


if __name__ == "__main__":
    asyncio.run(main())
