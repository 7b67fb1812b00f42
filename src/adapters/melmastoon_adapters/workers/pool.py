"""Pools of worker processes.

multiprocessing is not used: it would import a host's `__main__` again, and cannot stop one stuck call.
"""

import asyncio
import contextlib
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from typing import Any

from melmastoon_adapters.workers.frames import HEADER, Frame, framed
from melmastoon_core.inference.models import AttemptFailed, Failure

MAX_WAITING = 64
# Libraries that would otherwise report their use, or start a thread for each core in each worker.
_QUIET = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


class Pool:
    """Workers start when first needed. One that crashes, or whose call is cancelled, is replaced by the next call."""

    def __init__(self, size: int) -> None:
        self._slots = asyncio.Semaphore(size)
        self._limit = size + MAX_WAITING
        self._calls = 0
        self._idle: list[Process] = []
        self._started: set[Process] = set()

    async def call(self, function: str, *args: Any, on_item: Callable[[Any], None] | None = None, **kwargs: Any) -> Any:
        """Run `module:name`. What a generator yields goes to `on_item`, and what it returns is the result."""
        if self._calls >= self._limit:
            raise AttemptFailed(Failure.UNAVAILABLE, f"{MAX_WAITING} jobs are waiting already.", retry=True)
        self._calls += 1
        try:
            async with self._slots:
                worker = await self._worker()
                try:
                    kind, value = await _exchange(worker, (function, args, kwargs), on_item)
                except BaseException:
                    _kill(worker)
                    raise
                self._idle.append(worker)
        finally:
            self._calls -= 1
        if kind is Frame.ERROR:
            raise value
        return value

    async def close(self) -> None:
        for worker in self._started:
            _kill(worker)
        await asyncio.gather(*(worker.communicate() for worker in self._started), return_exceptions=True)

    async def _worker(self) -> Process:
        while self._idle:
            if (worker := self._idle.pop()).returncode is None:
                return worker
        environment = {**_QUIET, **os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        worker = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", "melmastoon_adapters.workers", stdin=PIPE, stdout=PIPE, env=environment
        )
        self._started = {worker, *(each for each in self._started if each.returncode is None)}
        return worker


class Workers:
    """Solvers get a worker for each core. Any other pool holds a model in memory, so it has one."""

    def __init__(self) -> None:
        self._pools: dict[str, Pool] = {}

    def pool(self, name: str) -> Pool:
        if name not in self._pools:
            self._pools[name] = Pool(min(os.cpu_count() or 1, 8) if name == "solvers" else 1)
        return self._pools[name]

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))


async def _exchange(worker: Process, call: Any, on_item: Callable[[Any], None] | None) -> tuple[Frame, Any]:
    assert worker.stdin is not None
    assert worker.stdout is not None
    try:
        worker.stdin.write(framed(call))
        await worker.stdin.drain()
        while True:
            (size,) = HEADER.unpack(await worker.stdout.readexactly(HEADER.size))
            kind, value = pickle.loads(await worker.stdout.readexactly(size))
            if kind is not Frame.ITEM:
                return kind, value
            if on_item is not None:
                on_item(value)
    except (asyncio.IncompleteReadError, ConnectionError):
        raise AttemptFailed(Failure.CRASHED, "The worker process died.") from None


def _kill(worker: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        worker.kill()
