import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from melmastoon_adapters import codec
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries
from melmastoon_core.knowledge.values import Chunk, Document

SQL = Queries(__file__)
KNOWLEDGE = "knowledge"


class StoredChunk(NamedTuple):
    document_id: str
    position: int
    title: str
    heading: str
    text: str
    customers: bool


class SqlDocuments:
    def __init__(self, database: Database, changes: SqlChanges) -> None:
        self._database = database
        self._changes = changes

    async def upsert(self, tenant_id: str, namespace: str, documents: Sequence[tuple[Document, list[Chunk]]]) -> int:
        where = {"tenant": tenant_id, "namespace": namespace}
        digests = {each.id: hashlib.sha256(codec.dump(each).encode()).hexdigest() for each, _ in documents}
        stored = dict(map(tuple, await self._database.fetch(SQL.digests, **where, ids=list(digests))))
        changed = [(each, chunks) for each, chunks in documents if stored.get(each.id) != digests[each.id]]
        if not changed:
            return 0
        async with self._database.transaction() as transaction:
            self._changes.bump(transaction, KNOWLEDGE)
            transaction.add(SQL.touch_namespace, **where)
            transaction.add(SQL.remove_chunks, **where, ids=[each.id for each, _ in changed])
            transaction.insert(
                SQL.put_documents,
                [(tenant_id, namespace, d.id, d.title, d.text, d.edge, d.customers, digests[d.id]) for d, _ in changed],
            )
            transaction.insert(
                SQL.add_chunks,
                [
                    (tenant_id, namespace, each.id, position, chunk.heading, chunk.text)
                    for each, chunks in changed
                    for position, chunk in enumerate(chunks)
                ],
            )
        return len(changed)

    async def version(self, tenant_id: str, namespace: str) -> int:
        row = await self._database.fetch_one(SQL.version, tenant=tenant_id, namespace=namespace)
        return int(row["version"]) if row else 0

    async def chunks(self, tenant_id: str, namespace: str) -> list[StoredChunk]:
        rows = await self._database.fetch(SQL.chunks, tenant=tenant_id, namespace=namespace)
        return sorted(StoredChunk(*row) for row in rows)
