"""Brings each thread's pushes to those who listen in this process, in order and once.

Stored pushes come from following the log by cursor, so none depends on a notice that could be lost.
"""

import asyncio
from collections.abc import Awaitable, Callable

import attrs

from melmastoon_core.chat.ports import Fanout, PushLog
from melmastoon_core.chat.values import Push, Thread
from melmastoon_core.errors import Unavailable

_REPLAY_PAGE = 50
_RETRY_S = 0.25


@attrs.define(eq=False)
class Listener:
    thread: Thread
    send: Callable[[Push], None]
    cursor: int
    replaying: bool
    missed: bool = False
    """A push came during the replay, which must therefore read on."""
    settled: int = -1
    """The latest question whose answer is complete. Deltas take another road, and may arrive after it."""

    def offer(self, push: Push) -> None:
        if self.replaying:
            self.missed = self.missed or push.cursor is not None
        elif push.cursor is not None:
            self.advance(push, push.cursor)
        elif push.data["messageId"] != self.settled:
            self.send(push)

    def advance(self, push: Push, cursor: int) -> None:
        if cursor > self.cursor:
            self.cursor = cursor
            if push.data.get("isComplete", True):
                self.settled = push.data["messageId"]
            self.send(push)


class Feed:
    def __init__(self, log: PushLog, fanout: Fanout) -> None:
        self._log = log
        self._listeners: dict[str, tuple[Listener, ...]] = {}
        self._cursor = 0
        self._wanted = asyncio.Event()
        fanout.receive(self._deliver)

    async def listen(self, thread: Thread, send: Callable[[Push], None], after: int | None = None) -> Listener:
        """From now on, or from a cursor, in which case nothing is sent until `replay` runs."""
        end = await self._log.end()
        if not self._wanted.is_set():
            self._cursor = end
            self._wanted.set()
        # A cursor from another store may lie ahead of ours, and must not silence the thread.
        listener = Listener(thread, send, end if after is None else min(after, end), replaying=after is not None)
        self._listeners[thread.id] = (*self._listeners.get(thread.id, ()), listener)
        return listener

    async def replay(self, listener: Listener, room: Callable[[], Awaitable[None]]) -> None:
        """Send what the listener missed, at its own pace: `room` returns when it can take more."""
        while listener.replaying:
            listener.missed = False
            try:
                page = await self._log.pushes_of(listener.thread, listener.cursor, _REPLAY_PAGE)
            except Unavailable:
                await asyncio.sleep(_RETRY_S)
                continue
            for push in page:
                await room()
                listener.advance(push, push.cursor or 0)
            listener.replaying = listener.missed or len(page) == _REPLAY_PAGE

    def leave(self, listener: Listener) -> None:
        if rest := tuple(each for each in self._listeners.pop(listener.thread.id, ()) if each is not listener):
            self._listeners[listener.thread.id] = rest

    async def run(self) -> None:
        """After a failure, run it again: it goes on from where it was."""
        await self._wanted.wait()
        while True:
            pushes, cursor = await self._log.next_pushes(self._cursor, self._listeners)
            for thread_id, push in pushes:
                self._deliver(thread_id, push)
            self._cursor = cursor

    def _deliver(self, thread_id: str, push: Push) -> None:
        for listener in self._listeners.get(thread_id, ()):
            listener.offer(push)
