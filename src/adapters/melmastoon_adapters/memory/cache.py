from collections import OrderedDict

from melmastoon_core.clock import Clock

MAX_BYTES = 16_000_000
_BYTES_PER_ENTRY = 300


class MemoryCache:
    """Drops the least recently used entries past MAX_BYTES."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._entries: OrderedDict[str, tuple[bytes, float]] = OrderedDict()
        self._bytes = 0

    async def get(self, key: str) -> bytes | None:
        entry = self._entries.get(key)
        if entry is None or entry[1] <= self._clock.monotonic():
            return None
        self._entries.move_to_end(key)
        return entry[0]

    async def put(self, key: str, value: bytes, ttl_seconds: int) -> None:
        if key in self._entries:
            self._drop(key)
        self._entries[key] = value, self._clock.monotonic() + ttl_seconds
        self._bytes += len(value) + _BYTES_PER_ENTRY
        while self._bytes > MAX_BYTES:
            self._drop(next(iter(self._entries)))

    async def forget(self, prefix: str) -> None:
        for key in [key for key in self._entries if key.startswith(prefix)]:
            self._drop(key)

    def clear_memory(self) -> None:
        self._entries.clear()
        self._bytes = 0

    def _drop(self, key: str) -> None:
        self._bytes -= len(self._entries.pop(key)[0]) + _BYTES_PER_ENTRY
