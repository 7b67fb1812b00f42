"""Bounded memory for what the hot path would otherwise read from the store."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Keeps the `size` most recently used values. Concurrent misses share one load, and a failed load is not kept."""

    def __init__(self, load: Callable[[K], Coroutine[Any, Any, V]], size: int) -> None:
        self._load = load
        self._size = size
        self._loads: OrderedDict[K, asyncio.Task[V]] = OrderedDict()

    async def get(self, key: K) -> V:
        load = self._loads.get(key)
        if load is None or (load.done() and (load.cancelled() or load.exception())):
            load = self._loads[key] = asyncio.create_task(self._load(key))
            load.add_done_callback(lambda ended: self._drop_if_failed(key, ended))
            if len(self._loads) > self._size:
                self._loads.popitem(last=False)
        self._loads.move_to_end(key)
        return load.result() if load.done() else await asyncio.shield(load)

    def forget(self, key: K) -> None:
        self._loads.pop(key, None)

    def clear(self) -> None:
        """A load under way still answers those who wait for it, but nobody after them."""
        self._loads.clear()

    def _drop_if_failed(self, key: K, load: asyncio.Task[V]) -> None:
        """Its traceback holds each waiter's frames, and with them whole requests."""
        if (load.cancelled() or load.exception()) and self._loads.get(key) is load:
            del self._loads[key]
