"""Whether the cloud answers, known before a request needs it."""

import asyncio
import contextlib
import math

from melmastoon_core.clock import Clock
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.sync.node.ports import Cloud
from melmastoon_core.sync.node.pull_bundle import PullBundle

CHECK_EVERY_S = 2.0


class Link:
    """It counts as up only once the bundle is current, so a ban set during an outage holds from the first request."""

    def __init__(self, cloud: Cloud, pull_bundle: PullBundle, clock: Clock, patience_s: float) -> None:
        self.up: bool | None = None
        self.reason = "The cloud has not answered yet."
        self.restored = asyncio.Event()
        self._cloud = cloud
        self._pull_bundle = pull_bundle
        self._clock = clock
        self._patience_s = patience_s
        self._checking: asyncio.Task[None] | None = None
        self._checked_at = -math.inf

    async def is_usable(self) -> bool:
        """Only a process's first requests wait to find out."""
        if not self.up and self._clock.monotonic() >= self._checked_at + CHECK_EVERY_S:
            checking = self._started_check()
            if self.up is None:
                await asyncio.wait([checking], timeout=self._patience_s * 2)
                self.up = bool(self.up)
        return bool(self.up)

    async def check(self) -> None:
        await asyncio.shield(self._started_check())

    def failed(self, error: MelmastoonError) -> None:
        self.up, self.reason = False, error.detail

    def succeeded(self) -> None:
        if not self.up:
            self.restored.set()
        self.up = True

    async def close(self) -> None:
        if self._checking is not None:
            self._checking.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await self._checking

    def _started_check(self) -> "asyncio.Task[None]":
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check())
        return self._checking

    async def _check(self) -> None:
        try:
            await self._cloud.ping()
            if not self.up:
                await self._pull_bundle()
                self.succeeded()
        except MelmastoonError as error:
            self.failed(error)
        finally:
            self._checked_at = self._clock.monotonic()
