"""A running request, read as it goes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from types import TracebackType
from typing import Any, Self

from melmastoon_core.inference.models import TextSink
from melmastoon_core.inference.requests import Result


class Stream:
    """Iterating gives pieces of text, which are provisional until it ends; a failure is raised there.

    Leaving the `async with` block early cancels the request.
    """

    def __init__(self, run: Callable[[TextSink], Coroutine[Any, Any, Result]]) -> None:
        self._run = run
        self._pieces: list[str] = []
        self._news = asyncio.Event()
        self.shortcut: Callable[[str], bool] | None = None
        """Offered each piece that no other waits in front of. One that it takes wakes no reader."""

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run(self._add))
        self._task.add_done_callback(lambda _: self._news.set())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def __aiter__(self) -> AsyncIterator[str]:
        while self._pieces or not self._task.done():
            if not self._pieces:
                await self._news.wait()
                self._news.clear()
                continue
            # A slow reader gets what has piled up in one piece.
            text, self._pieces = "".join(self._pieces), []
            yield text
        self._task.result()

    async def result(self) -> Result:
        return await self._task

    def _add(self, text: str) -> None:
        if self._pieces or self.shortcut is None or not self.shortcut(text):
            self._pieces.append(text)
            self._news.set()
