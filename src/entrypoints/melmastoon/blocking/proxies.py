"""Blocking faces for the library's areas, and for the streams and iterators that they give."""

import asyncio
import functools
import inspect
from collections.abc import AsyncIterable, Callable, Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any

from melmastoon.api.area import Area
from melmastoon.blocking.loop_thread import LoopThread

# These parameters take async functions. A blocking one gets a thread, where it may call the instance.
_HANDLERS = ("subscriber", "agent")


class Proxy:
    """Each method of the target runs on the loop, and the caller waits for it."""

    def __init__(self, loop: LoopThread[Any], target: Callable[[], Any]) -> None:
        self._loop = loop
        self._target = target

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._target(), name)
        if isinstance(found, Area):
            found = Proxy(self._loop, lambda area=found: area)  # type: ignore[misc]
        elif inspect.isroutine(found):
            found = self._blocking(found)
        vars(self)[name] = found
        return found

    def _blocking(self, method: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(method)
        handlers = [name for name in _HANDLERS if name in signature.parameters]

        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            if handlers:
                given = signature.bind(*args, **kwargs)
                given.arguments.update({name: on_a_thread(given.arguments[name]) for name in handlers})
                args, kwargs = given.args, given.kwargs
            return self._run(lambda: method(*args, **kwargs))

        return call

    def _run(self, work: Callable[[], Any]) -> Any:
        async def on_the_loop() -> Any:
            value = work()
            return await value if inspect.isawaitable(value) else value

        value = self._loop.run(on_the_loop)
        if isinstance(value, AsyncIterable | AbstractAsyncContextManager):
            return _Flow(self._loop, lambda: value)
        return value


class _Flow(Proxy):
    """`with` and `for`, in place of `async with` and `async for`."""

    def __enter__(self) -> Any:
        return self._run(self._target().__aenter__)

    def __exit__(self, *raised: Any) -> Any:
        return self._run(lambda: self._target().__aexit__(*raised))

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        item = self._run(lambda: anext(self._items, _END))
        if item is _END:
            raise StopIteration
        return item

    @functools.cached_property
    def _items(self) -> Any:
        return aiter(self._target())


_END = object()


def on_a_thread(handler: Callable[..., Any]) -> Callable[..., Any]:
    async def handle(*args: Any) -> Any:
        value = await asyncio.to_thread(handler, *args)
        return await value if inspect.isawaitable(value) else value

    return handle
