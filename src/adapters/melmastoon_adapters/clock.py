import os
import time
from datetime import UTC, datetime

_RANDOM_HEX_PER_ID = 18


class SystemClock:
    def __init__(self) -> None:
        self._random = ""
        self._used = 0

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.millis() / 1000, UTC)

    def millis(self) -> int:
        return time.time_ns() // 1_000_000

    def monotonic(self) -> float:
        return time.monotonic()

    def new_id(self) -> str:
        """A version 7 UUID. The random bytes are drawn in bulk, since each draw lets another thread take the GIL."""
        if self._used >= len(self._random):
            self._random, self._used = os.urandom(_RANDOM_HEX_PER_ID * 128).hex(), 0
        tail = self._random[self._used : self._used + _RANDOM_HEX_PER_ID]
        self._used += _RANDOM_HEX_PER_ID
        millis = f"{self.millis():012x}"
        return f"{millis[:8]}-{millis[8:]}-7{tail[:3]}-8{tail[3:6]}-{tail[6:]}"
