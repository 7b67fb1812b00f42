"""Writes that arrive while a commit is under way share the next one. Nothing waits on a timer."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_core.errors import Unavailable

C = TypeVar("C")
R = TypeVar("R")

Writer = Callable[[Transaction, list[C]], Awaitable[Sequence[R | Exception]]]
"""Writes the commands of one kind, in order, and gives a result or a refusal for each."""

MAX_WAITING = 20_000
_MAX_BATCH = 500


class _Write(NamedTuple):
    writer: Writer[Any, Any]
    command: Any
    done: asyncio.Future[Any]


class GroupCommit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[_Write] = deque()
        self._committing: asyncio.Task[None] | None = None
        self.batches = self.writes = 0

    def submit(self, writer: Writer[C, R], command: C) -> "asyncio.Future[R]":
        """The future ends after the commit. Cancelling it does not withdraw the write."""
        if len(self._waiting) >= MAX_WAITING:
            raise Unavailable("The database is not keeping up. Try again shortly.")
        loop = asyncio.get_running_loop()
        done: asyncio.Future[R] = loop.create_future()
        self._waiting.append(_Write(writer, command, done))
        if self._committing is None:
            self._committing = loop.create_task(self._commit_waiting())
        return done

    async def drain(self) -> None:
        if self._committing is not None:
            await asyncio.shield(self._committing)

    async def _commit_waiting(self) -> None:
        try:
            while self._waiting:
                await self._commit([self._waiting.popleft() for _ in range(min(len(self._waiting), _MAX_BATCH))])
        finally:
            self._committing = None

    async def _commit(self, batch: list[_Write]) -> None:
        try:
            results = await self._write(batch)
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, Unavailable):
                # Halving finds the bad row, which then fails alone.
                await self._commit(batch[: len(batch) // 2])
                await self._commit(batch[len(batch) // 2 :])
                return
            results = [(write, error) for write in batch]
        for write, result in results:
            if write.done.cancelled():
                continue
            if isinstance(result, Exception):
                write.done.set_exception(result)
            else:
                write.done.set_result(result)

    async def _write(self, batch: list[_Write]) -> list[tuple[_Write, Any]]:
        kinds: defaultdict[Writer[Any, Any], list[_Write]] = defaultdict(list)
        for write in batch:
            kinds[write.writer].append(write)
        results: list[tuple[_Write, Any]] = []
        async with self._database.transaction() as transaction:
            # Every instance takes its row locks in the same order, and a budget's hold precedes its outcome.
            for writer in sorted(kinds, key=lambda each: each.__qualname__):
                writes = kinds[writer]
                results += zip(writes, await writer(transaction, [write.command for write in writes]), strict=True)
        self.batches += 1
        self.writes += len(batch)
        return results
