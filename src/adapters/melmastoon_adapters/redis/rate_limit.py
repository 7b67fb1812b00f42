"""One allowance for all instances. A key in use takes it in slices, so that few messages cost a trip to Redis."""

import asyncio

import attrs

from melmastoon_adapters.memory.rate_limit import MemoryRateLimit
from melmastoon_adapters.redis.link import RedisLink
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Unavailable
from melmastoon_core.rate_limit import Allowance, rate_limited

_MAX_KEYS = 50_000
_SLICES_PER_MINUTE = 50
_SLICE_LIFE_S = 60

# The key holds when the allowance will be whole again. Gives the units granted and the seconds until then.
_TAKE = """
local time = redis.call('TIME')
local now, interval = time[1] + time[2] / 1e6, tonumber(ARGV[1])
local owed = math.max((tonumber(redis.call('GET', KEYS[1])) or now) - now, 0)
local granted = math.max(math.min(tonumber(ARGV[2]), math.floor((60 - owed) / interval + 0.001)), 0)
owed = owed + granted * interval
redis.call('SET', KEYS[1], string.format('%.6f', now + owed), 'EX', 61)
return {granted, tostring(owed)}
"""


@attrs.define
class _Slice:
    left: int = 0
    taken_at: float = -_SLICE_LIFE_S
    full_at: float = 0
    turn: asyncio.Lock = attrs.Factory(asyncio.Lock)


class RedisRateLimit:
    """While Redis is away, each instance keeps the limit by itself."""

    def __init__(self, link: RedisLink, what: str, per_minute: int, clock: Clock) -> None:
        self._link = link
        self._what = what
        self._per_minute = per_minute
        self._interval = 60 / per_minute
        self._clock = clock
        self._alone = MemoryRateLimit(what, per_minute, clock)
        self._slices: dict[str, _Slice] = {}

    async def take(self, key: str) -> None:
        if (held := self._slices.get(key)) is None:
            if len(self._slices) >= _MAX_KEYS:
                self._slices.clear()
            held = self._slices[key] = _Slice()
        if not self._use(held):
            async with held.turn:
                try:
                    while not self._use(held):
                        await self._refill(key, held)
                except Unavailable:
                    await self._alone.take(key)

    def allowance(self, key: str) -> Allowance:
        held = self._slices.get(key) or _Slice()
        full_in_s = max(held.full_at - self._clock.monotonic(), 0)
        remaining = int((60 - full_in_s) / self._interval + 0.001) + held.left
        alone = self._alone.allowance(key)
        return Allowance(self._per_minute, max(min(remaining, alone.remaining), 0), max(full_in_s, alone.full_in_s))

    def _use(self, held: _Slice) -> bool:
        if held.left and self._clock.monotonic() < held.taken_at + _SLICE_LIFE_S:
            held.left -= 1
            return True
        return False

    async def _refill(self, key: str, held: _Slice) -> None:
        now = self._clock.monotonic()
        # Known to be spent, which needs no trip.
        if (wait := held.full_at + self._interval - now - 60) > self._interval / 1000:
            raise rate_limited(self._what, self._per_minute, wait)
        # A first use may be the only one, as a command's is, and would waste a slice.
        size = max(self._per_minute // _SLICES_PER_MINUTE, 1) if now < held.taken_at + _SLICE_LIFE_S else 1
        name = f"{self._link.prefix}{self._what}:{key}"
        held.left, owed = await self._link.call("EVAL", _TAKE, 1, name, self._interval, size)
        held.taken_at = self._clock.monotonic()
        held.full_at = held.taken_at + float(owed)
        if not held.left:
            raise rate_limited(self._what, self._per_minute, max(float(owed) + self._interval - 60, 0))
