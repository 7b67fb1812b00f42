from melmastoon_core.clock import Clock
from melmastoon_core.rate_limit import Allowance, rate_limited

_SWEEP_ABOVE = 50_000


class MemoryRateLimit:
    """Keeps, for each key, the time at which its allowance will be whole again."""

    def __init__(self, what: str, per_minute: int, clock: Clock) -> None:
        self._what = what
        self._per_minute = per_minute
        self._interval = 60 / per_minute
        self._clock = clock
        self._full_at: dict[str, float] = {}
        self._sweep_above = _SWEEP_ABOVE

    async def take(self, key: str) -> None:
        now = self._clock.monotonic()
        full_at = max(self._full_at.get(key, now), now) + self._interval
        # The slack absorbs the rounding of many small additions.
        if (wait := full_at - now - 60) > self._interval / 1000:
            raise rate_limited(self._what, self._per_minute, wait)
        self._full_at[key] = full_at
        if len(self._full_at) > self._sweep_above:
            self._full_at = {key: at for key, at in self._full_at.items() if at > now}
            self._sweep_above = max(_SWEEP_ABOVE, 2 * len(self._full_at))

    def allowance(self, key: str) -> Allowance:
        full_in_s = max(self._full_at.get(key, 0) - self._clock.monotonic(), 0)
        return Allowance(self._per_minute, max(int((60 - full_in_s) / self._interval + 0.001), 0), full_in_s)
