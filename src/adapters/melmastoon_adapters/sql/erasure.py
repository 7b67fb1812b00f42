"""Where content is stored, table by table."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import attrs
import orjson

from melmastoon_adapters.codec import camel
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.conversations import HISTORY
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.dead_letters import SqlDeadLetters
from melmastoon_adapters.sql.documents import KNOWLEDGE
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.queries import Queries, Query
from melmastoon_adapters.sql.tenant_data import TENANT_DATA
from melmastoon_core.catalog.store import CATALOG
from melmastoon_core.erasure import ERASURES, Removed
from melmastoon_core.events import Event
from melmastoon_core.inference.policy import BUDGET, POLICY
from melmastoon_core.prompts.approval_rules import APPROVAL_RULES
from melmastoon_core.reviews.ports import REVIEWS

SQL = Queries(__file__)
_BATCH = 500
_ID = re.compile(rb"[\w.-]+")

EMPTIED = {
    # In this order, what is in use goes before what it uses.
    "reviews": "id",
    "review_contents": "id",
    "approval_counts": "approval_key",
    "handovers": "request_id",
    "unanswered_forwards": "request_id",
    "idempotency_keys": "subject, key",
    "requests": "id",
    "documents": "namespace, id",
    "eval_runs": "id",
    "eval_results": "run_id",
    "eval_suites": "id",
    "ab_tests": "id",
    "capabilities": "key",
    "prompt_versions": "id",
    "bundle_items": "name",
    "staff_passes": "digest",
    "staff": "subject",
}
"""The tables that lose every row of an erased tenant, each with the rest of its key."""

SIFTED = ("walrider_messages", "walrider_thread_states", "chat_dead_letters", "chunks", "tenant_data", "outbox")
"""Those with a query of their own."""

KEPT = {
    "the audit log": ("provenances", "provenance_heads", "misdated_records"),
    "how far edge nodes have synced it": ("nodes", "node_chains", "sync_positions", "sync_outcomes"),
    "sums and money": ("usage_sums", "monthly_spend", "budget_holds", "arm_counts"),
    "ids that let a later erasure find what came later": ("chat_projects", "walrider_threads", "namespaces"),
    "the deployment's own": ("changes", "subscriptions", "message_ids", "migrations", "bundle_prompts"),
}
"""Those that hold no content. A test fails for a table that is in none of the three."""

# Without these, a request after the erasure could reach a forbidden cloud, spend without limit, or skip an approval.
_SAFEGUARDS = (POLICY, BUDGET, APPROVAL_RULES)
_OF_REQUESTS = (
    SQL.review_contents,
    SQL.reviews,
    SQL.handovers,
    SQL.unanswered_forwards,
    SQL.idempotency_keys,
    SQL.requests,
)
_OF_TENANT = [
    Query(
        table,
        f"DELETE FROM {table} WHERE tenant_id = :tenant AND ({key}) IN "
        f"(SELECT {key} FROM {table} WHERE tenant_id = :tenant LIMIT :limit) RETURNING 1",
    )
    for table, key in EMPTIED.items()
]


@attrs.frozen
class SqlErasable:
    database: Database
    changes: SqlChanges
    events: SqlEvents
    dead_letters: SqlDeadLetters

    async def threads_of(self, tenant_id: str, customer_id: str, project_ids: Sequence[str]) -> list[str]:
        whose = {"tenant": tenant_id, "customer": customer_id, "projects": list(project_ids)}
        return await self._ids(SQL.threads_of_customer, **whose)

    async def erase_part(self, tenant_id: str, thread_ids: Sequence[str], request_ids: Sequence[str]) -> Removed:
        removed, requests = await self._erase_threads(thread_ids), list(request_ids)
        if prefixes := [f"{thread_id}:" for thread_id in thread_ids]:
            requests += await self._ids(SQL.agent_requests, tenant=tenant_id, prefixes=prefixes)
        for ids in _batches(requests):
            for query in _OF_REQUESTS:
                removed += await self._erase(query, tenant=tenant_id, ids=ids)
        await self._tell(HISTORY, REVIEWS)
        return dict(removed)

    async def erase_tenant(self, tenant_id: str) -> Removed:
        removed = await self._erase_threads(await self._ids(SQL.threads_of_tenant, tenant=tenant_id))
        for query in (*_OF_TENANT, SQL.chunks):
            removed += await self._erase(query, tenant=tenant_id)
        removed += await self._erase(SQL.tenant_data, tenant=tenant_id, kept=list(_SAFEGUARDS))
        removed += await self._erase(SQL.events, owner=f'"tenantId":{orjson.dumps(tenant_id).decode()}')
        async with self.database.transaction() as transaction:
            transaction.add(SQL.note_removal, tenant=tenant_id)
        await self._tell(HISTORY, REVIEWS, KNOWLEDGE, CATALOG, TENANT_DATA)
        return dict(removed)

    async def conclude(self, event: Event) -> None:
        async with self.database.transaction() as transaction:
            self.changes.bump(transaction, ERASURES)
            self.events.add(transaction, [event])
        await self.database.scrub()

    async def _erase_threads(self, thread_ids: Sequence[str]) -> Counter[str]:
        removed: Counter[str] = Counter()
        for ids in _batches(thread_ids):
            removed += await self._erase(SQL.messages, ids=ids) + await self._erase(SQL.states, ids=ids)
        if wanted := {each.encode() for each in thread_ids}:
            async for letter in self.dead_letters.all():
                # It was refused, so it may be no JSON at all.
                if _names_any(letter.body, wanted):
                    await self.dead_letters.remove(letter.id)
                    removed["deadLetters"] += 1
        return removed

    async def _erase(self, query: Query, **parameters: Any) -> Counter[str]:
        removed: Counter[str] = Counter()
        while True:
            async with self.database.transaction() as transaction:
                count = len(await transaction.fetch(query, limit=_BATCH, **parameters))
            removed[camel(query.name)] += count
            if count < _BATCH:
                return +removed

    async def _ids(self, query: Query, **parameters: Any) -> list[str]:
        return [row["id"] for row in await self.database.fetch(query, **parameters)]

    async def _tell(self, *subjects: str) -> None:
        for subject in subjects:
            # One at a time, since each is a lock that others take in their own order.
            async with self.database.transaction() as transaction:
                self.changes.bump(transaction, subject)


def _names_any(body: bytes, ids: Collection[bytes]) -> bool:
    return any(match[0] in ids for match in _ID.finditer(body))


def _batches(ids: Sequence[str]) -> Iterator[list[str]]:
    return (list(ids[start : start + _BATCH]) for start in range(0, len(ids), _BATCH))
