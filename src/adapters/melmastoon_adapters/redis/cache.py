import contextlib

from melmastoon_adapters.memory.cache import MemoryCache
from melmastoon_adapters.redis.link import RedisLink
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Unavailable

_GET_WITH_TTL = "return {redis.call('GET', KEYS[1]), redis.call('TTL', KEYS[1])}"


class RedisCache:
    """Behind this process's own memory. A key covers all that its answer depends on, so no copy goes stale."""

    def __init__(self, link: RedisLink, clock: Clock) -> None:
        self._link = link
        self._near = MemoryCache(clock)

    async def get(self, key: str) -> bytes | None:
        if (value := await self._near.get(key)) is None:
            with contextlib.suppress(Unavailable):
                value, ttl_seconds = await self._link.call("EVAL", _GET_WITH_TTL, 1, f"{self._link.prefix}cache:{key}")
                if value:
                    await self._near.put(key, value, ttl_seconds)
        return value or None

    async def put(self, key: str, value: bytes, ttl_seconds: int) -> None:
        await self._near.put(key, value, ttl_seconds)
        if ttl_seconds > 0:
            with contextlib.suppress(Unavailable):
                await self._link.call("SET", f"{self._link.prefix}cache:{key}", value, "EX", ttl_seconds)

    async def forget(self, prefix: str) -> None:
        await self._near.forget(prefix)
        cursor, pattern = None, f"{self._link.prefix}cache:{prefix}*"
        while cursor != 0:
            cursor, keys = await self._link.call("SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1000)
            if keys:
                await self._link.call("DEL", *keys)

    def clear_memory(self) -> None:
        self._near.clear_memory()
