import uuid
from collections.abc import Awaitable, Sequence
from typing import Any, NamedTuple

import orjson

from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Row, Transaction
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.message_log import Commit, MessageLog
from melmastoon_adapters.sql.provenance_log import ProvenanceLog
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.chat.errors import BadResponse, MessageIdReused, ProjectNotFound
from melmastoon_core.chat.ports import Answered
from melmastoon_core.chat.values import (
    AgentRequest,
    ChatMessage,
    History,
    PageMeta,
    Question,
    Speaker,
    Thread,
    ThreadState,
    answer_push,
    failure_push,
)
from melmastoon_core.clock import Clock
from melmastoon_core.inference.provenance import Provenance, require_provenance
from melmastoon_core.memo import Memo

SQL = Queries(__file__)
HISTORY = "chat_history"
"""The subject to bump when messages are added or removed anywhere but at the end."""

_LONG_THREAD = 1000
_MAX_LONG_THREADS = 10_000


class _Asked(NamedTuple):
    thread: Thread
    question: Question


class _Failed(NamedTuple):
    thread: Thread
    message_id: int
    code: str


_Entry = _Asked | Answered | _Failed
_Command = _Asked | _Failed | list[Answered]


class SqlConversations:
    def __init__(
        self,
        database: Database,
        commits: GroupCommit,
        changes: SqlChanges,
        log: MessageLog,
        provenance: ProvenanceLog,
        clock: Clock,
    ) -> None:
        self._database = database
        self._commits = commits
        self._log = log
        self._provenance = provenance
        self._clock = clock
        self._threads = Memo(self._load_thread, size=20_000)
        self._counted: dict[str, tuple[int, int]] = {}
        changes.watch(HISTORY, self._forget_counts)

    async def thread_of(self, tenant_id: str, project_id: str) -> Thread:
        while (row := await self._database.fetch_one(SQL.thread_of_project, project=project_id)) is None:
            new = (str(uuid.uuid4()), project_id, tenant_id, millis(self._clock.now()))
            await self._commits.submit(self._add_threads, new)
        if row["tenant_id"] != tenant_id:
            raise ProjectNotFound("This project's conversation belongs to another tenant.")
        return Thread(**row)

    async def thread(self, thread_id: str) -> Thread | None:
        if (thread := await self._threads.get(thread_id)) is None:
            self._threads.forget(thread_id)
        return thread

    def append_question(self, thread: Thread, question: Question) -> Awaitable[int]:
        return self._commits.submit(self._append, _Asked(thread, question))

    async def append_answers(self, answers: Sequence[Answered]) -> list[BadResponse | None]:
        for answered in answers:
            require_provenance(answered, tenant_id=answered.thread.tenant_id)
        return await self._commits.submit(self._append, list(answers)) if answers else []

    async def append_failure(self, thread: Thread, message_id: int, code: str) -> None:
        failed: _Command = _Failed(thread, message_id, code)
        await self._commits.submit(self._append, failed)

    async def is_settled(self, thread: Thread, message_id: int) -> bool:
        return bool(await self._database.fetch(SQL.reply, thread=thread.id, message=message_id))

    async def history(self, thread: Thread, page: int, limit: int) -> History:
        rows = await self._database.fetch(SQL.page, thread=thread.id, limit=limit, skip=(page - 1) * limit)
        total = len(rows) if page == 1 and len(rows) < limit else await self._total(thread)
        return History(data=tuple(map(_message, rows)), meta=PageMeta(page=page, limit=limit, total=total))

    async def turns_before(self, thread: Thread, message_id: int, limit: int) -> list[ChatMessage]:
        rows = await self._database.fetch(SQL.turns_before, thread=thread.id, message=message_id, limit=limit)
        return sorted(map(_message, rows), key=lambda turn: (turn.reply_to or turn.message_id, turn.message_id))

    async def state(self, thread: Thread) -> ThreadState | None:
        if (row := await self._database.fetch_one(SQL.state, thread=thread.id)) is None:
            return None
        data, updated_at = orjson.loads(row["data"]), moment(row["updated_at"])
        return ThreadState(thread_id=thread.id, status=row["status"], data=data, updated_at=updated_at)

    async def _load_thread(self, thread_id: str) -> Thread | None:
        row = await self._database.fetch_one(SQL.thread, id=thread_id)
        return Thread(**row) if row else None

    async def _add_threads(self, transaction: Transaction, rows: list[tuple[Any, ...]]) -> list[None]:
        transaction.insert(SQL.add_threads, sorted(rows, key=lambda row: row[1]))
        return [None] * len(rows)

    async def _total(self, thread: Thread) -> int:
        """A long thread is counted once, and from there on."""
        counted = self._counted
        total, last_id = counted.get(thread.id, (0, -1))
        [(more, newest)] = await self._database.fetch(SQL.count_after, thread=thread.id, after=last_id)
        if more and total + more >= _LONG_THREAD:
            if len(counted) >= _MAX_LONG_THREADS:
                counted.clear()
            counted[thread.id] = total + more, newest
        return int(total + more)

    def _forget_counts(self) -> None:
        self._counted = {}  # A new one, since a count under way still writes to the old.

    async def _append(self, transaction: Transaction, commands: list[_Command]) -> list[Any]:
        entries: list[_Entry] = []
        for command in commands:
            entries += command if isinstance(command, list) else [command]
        keys = list(map(_once_key, entries))
        batch = await self._begin_batch(transaction, len(entries), [key for key in keys if key])
        results: list[Any] = []
        for message_id, (entry, key) in enumerate(zip(entries, keys, strict=True), batch.commit.after + 1):
            if isinstance(entry, _Asked):
                results.append(batch.ask(message_id, entry, key))
            elif isinstance(entry, Answered):
                results.append(batch.answer(message_id, entry, key))
            else:
                if not await transaction.fetch(SQL.reply, thread=entry.thread.id, message=entry.message_id):
                    batch.fail(message_id, entry, key)
                results.append(None)
        transaction.insert(SQL.add_messages, batch.messages)
        transaction.insert(SQL.move_states, list(batch.states.values()))
        # No inference ran here, so there is no inference event.
        self._provenance.append(transaction, batch.records, announce=False)
        self._log.add(transaction, batch.commit)
        each = iter(results)
        return [[next(each) for _ in command] if isinstance(command, list) else next(each) for command in commands]

    async def _begin_batch(self, transaction: Transaction, count: int, keys: list[str]) -> "_Batch":
        known, relayed = self._log.known, self._log.relayed
        [(last_id, repeats)] = await transaction.fetch(SQL.take_ids, count=count, relayed=relayed, keys=keys)
        batch = _Batch(Commit(last_id - count, last_id, relayed), millis(self._clock.now()))
        # The count of repeats was taken before the lock. It holds unless another process committed meanwhile.
        if keys and (repeats or batch.commit.after != known):
            batch.stored = {key: (id_, text) for key, id_, text in await transaction.fetch(SQL.stored_once, keys=keys)}
        return batch


class _Batch:
    """The rows of one commit."""

    def __init__(self, commit: Commit, now: int) -> None:
        self.commit = commit
        self.stored: dict[str | None, tuple[int, str]] = {}
        self.messages: list[tuple[Any, ...]] = []
        self.states: dict[str, tuple[Any, ...]] = {}
        self.records: list[Provenance] = []
        self._now = now

    def ask(self, message_id: int, asked: _Asked, key: str | None) -> int | MessageIdReused:
        thread_id, content = asked.thread.id, asked.question.content
        if earlier := self.stored.get(key):
            if earlier[1] != content:
                return MessageIdReused("This clientMessageId came with other content before. Give each its own.")
            return earlier[0]
        trace = asked.question.traceparent
        self._add(message_id, thread_id, "USER", content, None, None, None, key, trace)
        self.commit.requests.append(
            AgentRequest(message_id=message_id, thread_id=thread_id, content=content, traceparent=trace)
        )
        return message_id

    def answer(self, message_id: int, answered: Answered, key: str | None) -> BadResponse | None:
        thread_id, response, record = answered.thread.id, answered.response, answered.provenance
        asked, details = response.message_id, response.details
        if not 0 <= asked <= self.commit.after:
            # It would also hold the state against every real answer.
            return BadResponse("The response names, in messageId, a message that was never sent.")
        if key not in self.stored:
            data = orjson.dumps(details).decode()
            self._add(message_id, thread_id, "ASSISTANT", response.response, data, asked, record.id, key)
            self._move_state(thread_id, asked, response.phase, data)
            self.commit.pushes.append((thread_id, answer_push(asked, response.response, details, message_id)))
            if answered.provenance_is_new:
                self.records.append(record)
        return None

    def fail(self, message_id: int, failed: _Failed, key: str | None) -> None:
        thread_id, asked = failed.thread.id, failed.message_id
        answered_here = any(t == thread_id and push.data["messageId"] == asked for t, push in self.commit.pushes)
        if 0 <= asked <= self.commit.after and not answered_here:
            details = {"phase": "failed", "isComplete": True, "plan": None, "code": failed.code, "messageId": asked}
            self._add(message_id, thread_id, "FAILURE", failed.code, None, asked, None, key)
            self._move_state(thread_id, asked, "failed", orjson.dumps(details).decode())
            self.commit.pushes.append((thread_id, failure_push(asked, failed.code, message_id)))

    def _add(
        self,
        message_id: int,
        thread_id: str,
        role: str,
        content: str,
        data: str | None,
        reply_to: int | None,
        record_id: str | None,
        key: str | None,
        trace: str | None = None,
    ) -> None:
        self.messages.append((message_id, thread_id, role, content, data, self._now, reply_to, record_id, key, trace))
        self.commit.size += len(content) + len(data or "")
        if key:
            self.stored[key] = message_id, content

    def _move_state(self, thread_id: str, asked: int, status: str, data: str) -> None:
        if thread_id not in self.states or self.states[thread_id][1] <= asked:
            self.states[thread_id] = (thread_id, asked, status, data, self._now)


def _once_key(entry: _Entry) -> str | None:
    if isinstance(entry, Answered):
        return f"a{entry.response.message_id}:{entry.digest[:24]}"
    if isinstance(entry, _Asked) and entry.question.client_message_id is not None:
        return f"q{entry.thread.id}:{entry.question.client_message_id}"
    return None


def _message(row: Row) -> ChatMessage:
    return ChatMessage(
        message_id=row["message_id"],
        thread_id=row["thread_id"],
        role=Speaker(row["role"]),
        content=row["content"],
        metadata=row["metadata"] and orjson.loads(row["metadata"]),
        created_at=moment(row["created_at"]),
        reply_to=row["reply_to"],
        provenance_id=row["provenance_id"],
    )
