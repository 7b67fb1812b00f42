"""Brings another service's conversations over, with their ids. Running it again adds only what is new."""

from collections import Counter
from typing import Any

import attrs
import orjson

from melmastoon_adapters.chat.their_history import TheirHistory
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.conversations import HISTORY
from melmastoon_adapters.sql.conversations import SQL as CONVERSATIONS
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.provenance_log import ProvenanceLog
from melmastoon_adapters.sql.queries import Queries, moment
from melmastoon_core.chat.errors import ImportConflict
from melmastoon_core.chat.handle_agent_response import external_provenance
from melmastoon_core.chat.values import Speaker, Thread
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.provenance import Digests

SQL = Queries(__file__)
ID_GAP = 100_000_000
"""Room for what their service stores before the cutover. Our ids still fit their 32-bit column."""
_ROLES = {"USER": Speaker.USER, **dict.fromkeys(("ASSISTANT", "AGENT", "AI", "BOT"), Speaker.ASSISTANT)}


@attrs.frozen
class HistoryImport:
    database: Database
    changes: SqlChanges
    provenance: ProvenanceLog
    digests: Digests
    clock: Clock

    async def __call__(
        self, source: TheirHistory, tenant_of: "TenantOf", roles: dict[str, Speaker], *, dry_run: bool
    ) -> Counter[str]:
        """Counts such as `new messages`. All is checked before anything is written."""
        counts = await _Pass(self, tenant_of, {**_ROLES, **roles}, writes=False).over(source)
        if not dry_run:
            async with self.database.transaction() as transaction:
                transaction.add(SQL.start_ids_above, floor=await source.last_message_id() + ID_GAP)
            await _Pass(self, tenant_of, {**_ROLES, **roles}, writes=True).over(source)
        return counts


@attrs.frozen
class TenantOf:
    """A project's tenant is the first of: as listed, as registered with us, the default."""

    listed: dict[str, str]
    default: str | None


@attrs.define
class _Pass:
    parts: HistoryImport
    tenant_of: TenantOf
    roles: dict[str, Speaker]
    writes: bool
    counts: Counter[str] = attrs.Factory(Counter)
    threads: dict[str, Thread] = attrs.Factory(dict)
    by_project: dict[str, Thread] = attrs.Factory(dict)
    last_state_of: str | None = None
    last_question: dict[str, int] = attrs.Factory(dict)
    last_answered: dict[str, int] = attrs.Factory(dict)

    async def over(self, source: TheirHistory) -> Counter[str]:
        for kind, take in (("threads", self._threads), ("messages", self._messages), ("states", self._states)):
            async for rows in source.pages(kind):
                new = await take(rows)
                self.counts.update({f"new {kind}": new, f"known {kind}": len(rows) - new})
        return self.counts

    async def _threads(self, rows: list[Any]) -> int:
        database, projects = self.parts.database, [row["project_id"] for row in rows]
        stored = [
            Thread(**r) for r in await database.fetch(SQL.threads, ids=[r["id"] for r in rows], projects=projects)
        ]
        by_id, by_project = {t.id: t for t in stored}, self.by_project
        by_project.update((t.project_id, t) for t in stored)
        tenants = dict(map(tuple, await database.fetch(SQL.project_tenants, projects=projects)))
        new = []
        for thread_id, project_id, created_at in rows:
            known = by_id.get(thread_id) or by_project.get(project_id)
            if known and (known.id, known.project_id) != (thread_id, project_id):
                raise ImportConflict(
                    f"Thread {thread_id} of project {project_id} clashes with thread {known.id} of project "
                    f"{known.project_id}. A project has one thread: import before customers reach this service."
                )
            tenant_id = self.tenant_of.listed.get(project_id) or tenants.get(project_id) or self.tenant_of.default
            if known is None:
                if tenant_id is None:
                    raise InvalidInput(f"Project {project_id} has no tenant. Give --tenant or --tenants-query.")
                known = by_project[project_id] = Thread(id=thread_id, project_id=project_id, tenant_id=tenant_id)
                new.append((thread_id, project_id, tenant_id, created_at))
            self.threads[thread_id] = known
        if self.writes:
            async with database.transaction() as transaction:
                transaction.insert(SQL.add_threads, new)
        return len(new)

    async def _messages(self, rows: list[Any]) -> int:
        parts = self.parts
        stored = {id_: rest for id_, *rest in await parts.database.fetch(SQL.messages, ids=[row[0] for row in rows])}
        new, records = [], []
        for message_id, thread_id, their_role, content, metadata, created_at in rows:
            thread, role = self._thread(thread_id), self._role(message_id, their_role)
            same = [thread_id, role.value, content or "", _json_object(metadata)]
            reply_to = record_id = None
            if role is Speaker.USER:
                self.last_question[thread_id] = message_id
            else:
                # Their rows do not say what they answer.
                reply_to = self.last_question.get(thread_id)
                self.last_answered[thread_id] = reply_to or 0
            if message_id in stored:
                if stored[message_id] != same:
                    raise ImportConflict(
                        f"Message {message_id} is stored here with other content. Nothing was changed."
                    )
                continue
            if role is Speaker.ASSISTANT and self.writes:
                record_id, digest = parts.clock.new_id(), parts.digests.of(thread.tenant_id, (content or "").encode())
                when = moment(created_at)
                records.append(external_provenance(parts.digests, record_id, thread, reply_to or 0, digest, when))
            new.append((message_id, *same, created_at, reply_to, record_id, 1))
        if self.writes and new:
            async with parts.database.transaction() as transaction:
                parts.changes.bump(transaction, HISTORY)
                transaction.insert(SQL.add_messages, new)
                parts.provenance.append(transaction, records, announce=False)
        return len(new)

    async def _states(self, rows: list[Any]) -> int:
        """A state that has moved on here stays."""
        database = self.parts.database
        stored = {id_: rest for id_, *rest in await database.fetch(SQL.states, ids=[row[0] for row in rows])}
        new = []
        for thread_id, status, data, updated_at in rows:
            if thread_id == self.last_state_of:
                raise InvalidInput(f"Thread {thread_id} has several states. Give --map states=VIEW of the latest ones.")
            self.last_state_of = thread_id
            state = [self.last_answered.get(self._thread(thread_id).id, 0), status or "", _json_object(data) or "{}"]
            if thread_id not in stored or (stored[thread_id][0] <= state[0] and stored[thread_id] != state):
                new.append((thread_id, *state, updated_at))
        if self.writes:
            async with database.transaction() as transaction:
                transaction.insert(CONVERSATIONS.move_states, new)
        return len(new)

    def _thread(self, thread_id: str) -> Thread:
        if thread_id not in self.threads:
            raise InvalidInput(f"The source has rows of thread {thread_id}, but not the thread.")
        return self.threads[thread_id]

    def _role(self, message_id: int, role: str | None) -> Speaker:
        if (speaker := self.roles.get(str(role).upper())) is None:
            raise InvalidInput(
                f"Message {message_id} has the role {role}. Give --role {role}=USER or {role}=ASSISTANT."
            )
        return speaker


def _json_object(text: str | None) -> str | None:
    value = orjson.loads(text or "null")
    return None if value is None else orjson.dumps(value if isinstance(value, dict) else {"value": value}).decode()
