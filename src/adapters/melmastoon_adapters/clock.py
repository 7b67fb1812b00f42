import functools
import os
import time
from datetime import UTC, datetime

_RANDOM_HEX_PER_ID = 18


class SystemClock:
    def __init__(self) -> None:
        self._tails: list[str] = []

    def now(self) -> datetime:
        return _moment(self.millis())

    def millis(self) -> int:
        return time.time_ns() // 1_000_000

    def monotonic(self) -> float:
        return time.monotonic()

    def new_id(self) -> str:
        """A version 7 UUID. The random bytes are drawn in bulk, since each draw lets another thread take the GIL."""
        if not self._tails:
            drawn = os.urandom(_RANDOM_HEX_PER_ID * 64).hex()
            starts = range(0, len(drawn), _RANDOM_HEX_PER_ID)
            self._tails = [f"{drawn[n : n + 3]}-8{drawn[n + 3 : n + 6]}-{drawn[n + 6 : n + 18]}" for n in starts]
        return _id_start(self.millis()) + self._tails.pop()


# Under load, many calls fall in one millisecond.
@functools.lru_cache(1)
def _moment(millis: int) -> datetime:
    return datetime.fromtimestamp(millis / 1000, UTC)


@functools.lru_cache(1)
def _id_start(millis: int) -> str:
    return f"{millis >> 16:08x}-{millis & 0xFFFF:04x}-7"
