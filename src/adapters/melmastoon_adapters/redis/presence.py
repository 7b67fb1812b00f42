"""`ws:project:{id}` holds the id of the project's newest socket."""

import asyncio
import contextlib
import time

from melmastoon_adapters.background import wait_for_signal
from melmastoon_adapters.memory.presence import MemoryPresence
from melmastoon_adapters.redis.link import RedisLink
from melmastoon_core.errors import Unavailable

_RENEW_S = 10
_TTL_S = 3 * _RENEW_S
"""So that the keys of a killed instance go by themselves."""
_PER_CALL = 500
_ANY = "*"

# For each key: if it is free or holds the expected id, set it to the new id, or delete it where that is empty.
_REPLACE = """
for i, key in ipairs(KEYS) do
    local expected, new, held = ARGV[2 * i], ARGV[2 * i + 1], redis.call('GET', key)
    if expected == '*' or not held or held == expected then
        if new == '' then redis.call('DEL', key) else redis.call('SET', key, new, 'EX', ARGV[1]) end
    end
end
"""


class RedisPresence(MemoryPresence):
    def __init__(self, link: RedisLink) -> None:
        super().__init__()
        self._link = link
        self._changes: list[tuple[str, str, str]] = []
        self._due = asyncio.Event()
        self._renew_at = 0.0

    def arrive(self, project_id: str, socket_id: str) -> None:
        super().arrive(project_id, socket_id)
        self._changes.append((project_id, _ANY, socket_id))
        self._due.set()

    def leave(self, project_id: str, socket_id: str) -> None:
        super().leave(project_id, socket_id)
        self._changes.append((project_id, socket_id, self.sockets.get(project_id, ("",))[-1]))
        self._due.set()

    def renew_now(self) -> None:
        """After a restart, Redis has none of the keys."""
        self._renew_at = 0.0
        self._due.set()

    async def keep_up(self) -> None:
        await wait_for_signal(self._due, max(self._renew_at - time.monotonic(), 0))
        if time.monotonic() >= self._renew_at:
            self._renew_at = time.monotonic() + _RENEW_S
            self._changes += [(project_id, ids[-1], ids[-1]) for project_id, ids in self.sockets.items()]
        await self.flush()

    async def flush(self) -> None:
        """What Redis misses is put right by the next renewal, or expires."""
        changes = self._changes.copy()
        with contextlib.suppress(Unavailable):
            for start in range(0, len(changes), _PER_CALL):
                part = changes[start : start + _PER_CALL]
                keys = [f"ws:project:{project_id}" for project_id, _, _ in part]
                ids = [socket_id for _, *pair in part for socket_id in pair]
                await self._link.call("EVAL", _REPLACE, len(keys), *keys, _TTL_S, *ids)
        del self._changes[: len(changes)]
