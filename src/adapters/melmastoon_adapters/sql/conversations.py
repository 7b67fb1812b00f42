import uuid
from collections.abc import Awaitable
from typing import Any, NamedTuple

import orjson

from melmastoon_adapters.sql.database import Database, Row, Transaction
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.outbox import Outbox
from melmastoon_adapters.sql.provenance_log import ProvenanceLog
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.chat.errors import MessageIdReused, ProjectNotFound
from melmastoon_core.chat.ports import Answered
from melmastoon_core.chat.values import ChatMessage, History, PageMeta, Question, Speaker, Thread, ThreadState
from melmastoon_core.clock import Clock
from melmastoon_core.inference.provenance import require_provenance
from melmastoon_core.memo import Memo

SQL = Queries(__file__)
AGENT_REQUESTS = "chat"
"""The outbox topic, whose payloads are the specification's requests."""


class _Asked(NamedTuple):
    thread: Thread
    question: Question


class SqlConversations:
    def __init__(
        self, database: Database, commits: GroupCommit, outbox: Outbox, log: ProvenanceLog, clock: Clock
    ) -> None:
        self._database = database
        self._commits = commits
        self._outbox = outbox
        self._log = log
        self._clock = clock
        self._threads = Memo(self._load_thread, size=20_000)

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

    def append_answer(self, answered: Answered) -> Awaitable[int | None]:
        require_provenance(answered, tenant_id=answered.thread.tenant_id)
        return self._commits.submit(self._append, answered)

    async def mark_failed(self, thread: Thread, message_id: int, code: str) -> None:
        data = orjson.dumps(
            {"phase": "failed", "isComplete": True, "plan": None, "code": code, "messageId": message_id}
        )
        async with self._database.transaction() as transaction:
            now = millis(self._clock.now())
            transaction.add(SQL.fail_state, thread=thread.id, message=message_id, data=data.decode(), now=now)

    async def history(self, thread: Thread, page: int, limit: int) -> History:
        rows = await self._database.fetch(SQL.page, thread=thread.id, limit=limit, skip=(page - 1) * limit)
        [(total,)] = await self._database.fetch(SQL.total, thread=thread.id)
        return History(data=tuple(map(_message, rows)), meta=PageMeta(page=page, limit=limit, total=total))

    async def turns_before(self, thread: Thread, message_id: int, limit: int) -> list[ChatMessage]:
        rows = await self._database.fetch(SQL.turns_before, thread=thread.id, message=message_id, limit=limit)
        return sorted(map(_message, rows), key=lambda turn: (turn.reply_to or turn.message_id, turn.message_id))

    async def answers_after(self, thread: Thread, cursor: int, limit: int) -> list[ChatMessage]:
        rows = await self._database.fetch(SQL.answers_after, thread=thread.id, cursor=cursor, limit=limit)
        return list(map(_message, rows))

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

    async def _append(self, transaction: Transaction, commands: list[_Asked | Answered]) -> list[Any]:
        # Taking the ids also takes the lock that makes the look for repeats hold until the commit.
        [(last_id,)] = await transaction.fetch(SQL.take_ids, count=len(commands))
        keys = list(map(_once_key, commands))
        stored: dict[str | None, tuple[int, str]] = {}
        if wanted := [key for key in keys if key]:
            stored = {key: (id_, text) for key, id_, text in await transaction.fetch(SQL.stored_once, keys=wanted)}
        now = millis(self._clock.now())
        results: list[Any] = []
        messages: list[tuple[Any, ...]] = []
        requests, records = [], []
        states: dict[str, tuple[Any, ...]] = {}
        for message_id, (command, key) in enumerate(zip(commands, keys, strict=True), last_id - len(commands) + 1):
            thread_id = command.thread.id
            if key in stored:
                results.append(_repeat(command, *stored[key]))
                continue
            if isinstance(command, _Asked):
                content = command.question.content
                messages.append((message_id, thread_id, "USER", content, None, now, None, None, key))
                request = {"messageId": message_id, "threadId": thread_id, "content": content}
                requests.append(orjson.dumps(request).decode())
            else:
                response, record = command.response, command.provenance
                content, asked, details = (
                    response.response,
                    response.message_id,
                    orjson.dumps(response.details).decode(),
                )
                messages.append((message_id, thread_id, "ASSISTANT", content, details, now, asked, record.id, key))
                if command.provenance_is_new:
                    records.append(record)
                if thread_id not in states or states[thread_id][1] <= asked:
                    states[thread_id] = (thread_id, asked, response.phase, details, now)
            if key:
                stored[key] = message_id, content
            results.append(message_id)
        transaction.insert(SQL.add_messages, messages)
        transaction.insert(SQL.move_states, list(states.values()))
        self._outbox.add(transaction, AGENT_REQUESTS, requests)
        # No inference ran here, so there is no inference event.
        self._log.append(transaction, records, announce=False)
        return results


def _once_key(command: _Asked | Answered) -> str | None:
    if isinstance(command, Answered):
        return f"a{command.response.message_id}:{command.digest[:32]}:{command.thread.id}"
    client_id = command.question.client_message_id
    return None if client_id is None else f"q{command.thread.id}:{client_id}"


def _repeat(command: _Asked | Answered, message_id: int, content: str) -> int | Exception | None:
    if isinstance(command, Answered):
        return None
    if command.question.content != content:
        return MessageIdReused("This clientMessageId came with other content before. Give each message its own.")
    return message_id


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
