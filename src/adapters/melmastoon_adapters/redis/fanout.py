import asyncio
import contextlib
import secrets
import time

import orjson

from melmastoon_adapters.memory.fanout import MemoryFanout
from melmastoon_adapters.redis.link import RedisLink
from melmastoon_core.chat.values import Push
from melmastoon_core.errors import Unavailable

_MAX_WAITING = 2000
_ALONE_S = 0.25


class RedisFanout(MemoryFanout):
    """Local listeners are served at once. What gathers during one publish shares the next."""

    def __init__(self, link: RedisLink, log_grew: asyncio.Event) -> None:
        super().__init__()
        self._link = link
        self._log_grew = log_grew
        self._name = secrets.token_hex(8).encode()
        self._waiting: list[tuple[str, str, object]] = []
        self._announcing = False
        self._alone_until = 0.0
        self._due = asyncio.Event()

    def publish(self, thread_id: str, push: Push) -> None:
        super().publish(thread_id, push)
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append((thread_id, push.event, push.data))
            self._due.set()

    def announce(self) -> None:
        if time.monotonic() > self._alone_until:
            self._announcing = True
            self._due.set()

    async def send_waiting(self) -> None:
        await self._due.wait()
        self._due.clear()
        batch = self._name + orjson.dumps([self._announcing, self._waiting])
        self._announcing, self._waiting = False, []
        with contextlib.suppress(Unavailable):
            if await self._link.call("PUBLISH", f"{self._link.prefix}chat", batch) <= 1:
                # Nobody else listens. One who joins meanwhile polls the log anyway.
                self._alone_until = time.monotonic() + _ALONE_S

    def arrived(self, batch: bytes) -> None:
        if not batch.startswith(self._name):
            announced, pushes = orjson.loads(batch[len(self._name) :])
            for thread_id, event, data in pushes:
                self._deliver(thread_id, Push(event, data))
            if announced:
                self._log_grew.set()
