"""The messages of all threads as one log, since their ids commit in order.

The agent's requests and the clients' pushes are both read by following it with a cursor. A follower takes this
process's own commits from memory, and reads the database only across a gap that another process left.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection

import attrs
import orjson

from melmastoon_adapters.background import wait_for_signal
from melmastoon_adapters.sql.database import Database, Row, Transaction
from melmastoon_adapters.sql.queries import Queries, Query
from melmastoon_core.chat.values import AgentRequest, Push, Thread, answer_push, failure_push
from melmastoon_core.errors import Unavailable

SQL = Queries(__file__)
CHAT = "chat"
"""The lease of the process that relays requests, and the channel that says the log has grown."""

_POLL_S = 0.25
_LAST_SAVE_S = 2
_PAGE = 200
_FEW = 10
_COMMITS_KEPT = 16
_MAX_KEPT_CHARS = 250_000


@attrs.define
class Commit:
    """What one commit added: the ids past `after`, up to `last`."""

    after: int
    last: int
    relayed: int
    requests: list[AgentRequest] = attrs.Factory(list)
    pushes: list[tuple[str, Push]] = attrs.Factory(list)
    size: int = 0


class MessageLog:
    def __init__(self, database: Database, announce: Callable[[], None]) -> None:
        self._database = database
        self._announce = announce
        self.known = 0
        """The latest id that this process knows to be committed."""
        self.relayed = 0
        """Every question up to here has reached the agent. The next commit or poll stores it."""
        self.questions = self.replies = 0
        """How many this process has stored."""
        self._saved = 0
        self._last_asked = 0
        self._recent: dict[int, Commit] = {}
        self._grown = asyncio.Event()
        self._followed = False
        self._relaying = False

    def add(self, transaction: Transaction, commit: Commit) -> None:
        if commit.requests and not self._relaying:
            transaction.signals.add(CHAT)
        transaction.on_commit(lambda: self._committed(commit))

    async def watch(self) -> None:
        """One pass of the job that notices other processes' commits, and ours whose outcome was unknown."""
        saved = self._saved
        await wait_for_signal(self._database.signal(CHAT), _POLL_S)
        if self._followed:
            await self.end()
        if self._saved == saved:  # Otherwise commits are carrying it.
            await self._save_relayed()

    def clear_memory(self) -> None:
        self._recent.clear()

    async def end(self) -> int:
        [(last_id, relayed)] = await self._database.fetch(SQL.ends)
        self._saved = max(self._saved, relayed)
        self._reach(last_id)
        return int(last_id)

    @contextlib.asynccontextmanager
    async def relay(self) -> AsyncIterator[int]:
        """For the holder of the lease, who moves `relayed` on. Gives the cursor from which requests must go out."""
        await self.end()
        self.relayed = max(self.relayed, self._saved)
        self._relaying = True
        try:
            yield self.relayed
        finally:
            self._relaying = False
            # Before the lease passes on, or the next holder would send these again.
            with contextlib.suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_LAST_SAVE_S):
                    await self._save_relayed()

    async def _save_relayed(self) -> None:
        if (relayed := self.relayed) > self._saved:
            async with self._database.transaction() as transaction:
                transaction.add(SQL.save_relayed, relayed=relayed)
            self._saved = max(self._saved, relayed)

    @property
    def owes_requests(self) -> bool:
        """This process relays, and has not yet passed on all that it accepted."""
        return self._relaying and self.relayed < self._last_asked

    async def next_requests(self, after: int) -> tuple[list[AgentRequest], int]:
        """Wait for commits past the cursor. Gives their questions, if any, and the next cursor."""
        if commits := await self._commits_after(after):
            return [request for commit in commits for request in commit.requests], commits[-1].last
        rows, last = await self._page(SQL.requests, after)
        return [AgentRequest(**row) for row in rows], last

    async def requests_of(self, thread_id: str, after: int, last: int) -> tuple[list[AgentRequest], int]:
        """One thread's next few questions up to `last`, and the next cursor."""
        rows = await self._database.fetch(SQL.requests_of, thread=thread_id, after=after, last=last, limit=_FEW)
        return [AgentRequest(**row) for row in rows], rows[-1]["message_id"] if len(rows) == _FEW else last

    async def next_pushes(self, after: int, threads: Collection[str]) -> tuple[list[tuple[str, Push]], int]:
        if commits := await self._commits_after(after):
            return [push for commit in commits for push in commit.pushes], commits[-1].last
        if not threads:
            return [], self.known
        rows, last = await self._page(SQL.push_threads, after)
        wanted = [message_id for message_id, thread_id in rows if thread_id in threads]
        rows = await self._database.fetch(SQL.pushes, ids=wanted) if wanted else []
        return [(row["thread_id"], _push(row)) for row in rows], last

    async def pushes_of(self, thread: Thread, after: int, limit: int) -> list[Push]:
        return list(map(_push, await self._database.fetch(SQL.pushes_of, thread=thread.id, after=after, limit=limit)))

    async def _commits_after(self, after: int) -> list[Commit]:
        """Those in memory that follow the cursor without a gap."""
        self._followed = True
        while self.known <= after:
            await self._grown.wait()
        commits = []
        while commit := self._recent.get(after):
            commits.append(commit)
            after = commit.last
        return commits

    async def _page(self, query: Query, after: int) -> tuple[list[Row], int]:
        last = self.known
        rows = await self._database.fetch(query, after=after, last=last, limit=_PAGE)
        return rows, rows[-1]["message_id"] if len(rows) == _PAGE else last

    def _committed(self, commit: Commit) -> None:
        self._saved = max(self._saved, commit.relayed)
        self.questions += len(commit.requests)
        self.replies += len(commit.pushes)
        if commit.size <= _MAX_KEPT_CHARS:
            self._recent[commit.after] = commit
            if len(self._recent) > _COMMITS_KEPT:
                del self._recent[next(iter(self._recent))]
        if commit.requests:
            self._last_asked = commit.last
        self._reach(commit.last)
        if commit.pushes:
            self._announce()

    def _reach(self, last_id: int) -> None:
        if last_id > self.known:
            self.known = last_id
            self._grown.set()
            self._grown.clear()


def _push(row: Row) -> Push:
    cursor, _, role, content, metadata, reply_to = row
    if role == "FAILURE":
        return failure_push(reply_to, content, cursor)
    return answer_push(reply_to, content, orjson.loads(metadata or "{}"), cursor)
