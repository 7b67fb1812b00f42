"""Long-running jobs. One that fails is logged and started again; all stop when the instance closes."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from melmastoon_core.errors import Unavailable

log = logging.getLogger(__name__)
Job = Callable[[], Coroutine[Any, Any, None]]

_LEASE_CHECK_S = 0.5
_MAX_PAUSE_S = 2.0


class Leases(Protocol):
    async def hold_lease(self, name: str) -> bool:
        """Take the lease or confirm it. False if another process has it, or if it was lost since the last call."""

    async def release_lease(self, name: str) -> None: ...


class Background:
    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def keep_running(self, name: str, job: Job) -> None:
        """Does nothing if a job of that name runs already."""
        if name not in self._tasks:
            self._tasks[name] = asyncio.create_task(_restarting(name, job), name=name)

    def lead(self, name: str, job: Job) -> None:
        """Run the job in one process of the deployment at a time. The others stand by."""
        self.keep_running(name, lambda: self._while_leased(name, job))

    async def stop(self, name: str) -> None:
        if task := self._tasks.pop(name, None):
            await cancel(task)

    async def close(self) -> None:
        for name in reversed(list(self._tasks)):
            await self.stop(name)

    async def _while_leased(self, name: str, job: Job) -> None:
        if not await self._leases.hold_lease(name):
            await asyncio.sleep(_LEASE_CHECK_S)
            return
        task = asyncio.create_task(_restarting(name, job), name=name)
        try:
            while await self._leases.hold_lease(name):
                await asyncio.sleep(_LEASE_CHECK_S)
        finally:
            await cancel(task)
            await self._leases.release_lease(name)


def every(seconds: float, work: Callable[[], Coroutine[Any, Any, object]]) -> Job:
    async def job() -> None:
        await work()
        await asyncio.sleep(seconds)

    return job


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def wait_for_signal(signal: asyncio.Event, seconds: float) -> None:
    """Clears the signal on waking, so whatever sets it during the next pass starts another."""
    if not signal.is_set():
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await signal.wait()
    signal.clear()


async def _restarting(name: str, job: Job) -> None:
    pause = 0.0
    while True:
        try:
            await job()
            pause = 0.0
        except Unavailable as error:
            if not pause:
                log.warning("job.waiting", extra={"job": name, "reason": error.detail})
            pause = min(pause * 2 + 0.05, _MAX_PAUSE_S)
        except Exception:
            log.exception("job.failed", extra={"job": name})
            pause = min(pause * 2 + 0.05, _MAX_PAUSE_S)
        await asyncio.sleep(pause)
