"""An event loop on a thread of its own, which holds one instance open."""

import asyncio
import concurrent.futures
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, Generic, TypeVar

from melmastoon_core.errors import Misconfigured

T = TypeVar("T")
R = TypeVar("R")


class LoopThread(Generic[T]):
    """It starts at first use, so that a server may fork its workers after making one."""

    def __init__(self, opening: Callable[[], AbstractAsyncContextManager[T]]) -> None:
        self._opening = opening
        self._turn = threading.Lock()
        self._thread: threading.Thread | None = None
        self._pid: int | None = None
        self._closed = False
        self._calls: set[asyncio.Task[Any]] = set()

    def opened(self) -> T:
        self._check_caller()
        with self._turn:
            self._check_not_closed()
            if self._thread is None:
                self._pid = os.getpid()
                self._ready: concurrent.futures.Future[T] = concurrent.futures.Future()
                self._thread = threading.Thread(target=self._live, name="melmastoon", daemon=True)
                self._thread.start()
            if error := self._ready.exception():
                self._thread = self._pid = None  # The next call tries again: the database may be back by then.
                raise error
            return self._ready.result()

    def run(self, work: Callable[[], Coroutine[Any, Any, R]]) -> R:
        self._check_caller()
        with self._turn:
            self._check_not_closed()
            future = asyncio.run_coroutine_threadsafe(self._tracked(work), self._loop)
        try:
            return future.result()
        except concurrent.futures.CancelledError:
            raise Misconfigured("The instance was closed during this call.") from None
        finally:
            future.cancel()  # After Ctrl-C, the request must not run on.

    def close(self) -> None:
        if self._pid not in (None, os.getpid()):
            return  # It is the parent's.
        self._check_caller()
        with self._turn:
            thread, self._thread, self._closed = self._thread, None, True
        if thread is not None and self._ready.exception() is None:
            self._loop.call_soon_threadsafe(self._stop.set)
            thread.join()

    def _check_caller(self) -> None:
        if self._pid not in (None, os.getpid()):
            raise Misconfigured("This instance was in use before the process forked. Open one in each worker.")
        if threading.current_thread() is self._thread:
            raise Misconfigured("A progress callback or a provider cannot call the instance that waits for it.")

    def _check_not_closed(self) -> None:
        if self._closed:
            raise Misconfigured("This instance is closed.")

    async def _tracked(self, work: Callable[[], Coroutine[Any, Any, R]]) -> R:
        task = asyncio.current_task()
        assert task is not None
        self._calls.add(task)
        try:
            return await work()
        finally:
            self._calls.discard(task)

    def _live(self) -> None:
        try:
            asyncio.run(self._hold_open())
        except BaseException as error:
            if self._ready.done():
                raise
            self._ready.set_exception(error)

    async def _hold_open(self) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        async with self._opening() as instance:
            # `atexit` is too late: by then Python has stopped the thread pools that closing needs.
            threading._register_atexit(self.close)  # type: ignore[attr-defined]
            self._ready.set_result(instance)
            await self._stop.wait()
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)
