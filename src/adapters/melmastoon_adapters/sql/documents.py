"""Documents and their chunks. Each write stamps its documents with a new version of the namespace."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Row, Transaction
from melmastoon_adapters.sql.queries import Queries
from melmastoon_core.knowledge.values import Document, Entry, Namespace, Prepared, in_context

SQL = Queries(__file__)
KNOWLEDGE = "knowledge"


class Version(NamedTuple):
    latest: int = 0
    last_removal: int = 0


class StoredChunk(NamedTuple):
    document_id: str
    position: int
    title: str
    customers: bool
    source: str
    heading: str
    text: str
    vector: bytes | None


class SqlDocuments:
    def __init__(self, database: Database, changes: SqlChanges) -> None:
        self._database = database
        self._changes = changes

    async def write(self, owner: str, namespace: str, put: Sequence[Prepared] = (), remove: Sequence[str] = ()) -> None:
        async with self._database.transaction() as transaction:
            await self.write_within(transaction, owner, namespace, put, remove)

    async def write_within(
        self, transaction: Transaction, owner: str, namespace: str, put: Sequence[Prepared], remove: Sequence[str]
    ) -> None:
        where = {"tenant": owner, "namespace": namespace}
        ids = [each.document.id for each in put]
        version = await self._next_version(transaction, owner, namespace)
        # Read under the lock, or a document closed to customers during its embedding would open again.
        stored = {row["id"]: row for row in await transaction.fetch(SQL.entries, **where, ids=ids)}
        if remove:
            transaction.add(SQL.note_removal, **where)
        transaction.add(SQL.remove_documents, **where, ids=[*ids, *remove])
        transaction.add(SQL.remove_chunks, **where, ids=[*ids, *remove])
        rows = [(owner, namespace, *_row(each, version, stored.get(each.document.id))) for each in put]
        transaction.insert(SQL.put_documents, rows)
        _add_chunks(transaction, owner, namespace, put)

    async def amend(self, owner: str, namespace: str, documents: Sequence[Document]) -> None:
        async with self._changing(owner, namespace) as (transaction, version):
            for each in documents:
                values = {"id": each.id, "edge": each.edge, "customers": each.customers, "source": each.source}
                transaction.add(SQL.amend, tenant=owner, namespace=namespace, version=version, **values)

    async def put_vectors(self, owner: str, namespace: str, documents: Sequence[Prepared]) -> None:
        where = {"tenant": owner, "namespace": namespace}
        async with self._changing(owner, namespace) as (transaction, version):
            rows = await transaction.fetch(SQL.entries, **where, ids=[each.document.id for each in documents])
            digests = {row["id"]: row["digest"] for row in rows}
            current = [each for each in documents if digests.get(each.document.id) == each.document.digest]
            for each in current:
                transaction.add(SQL.set_model, **where, id=each.document.id, version=version, model=each.model)
            transaction.add(SQL.remove_chunks, **where, ids=[each.document.id for each in current])
            _add_chunks(transaction, owner, namespace, current)

    async def entries(self, owner: str, namespace: str, ids: Sequence[str] | None = None) -> list[Entry]:
        if ids is None:
            rows = await self._database.fetch(SQL.all_entries, tenant=owner, namespace=namespace)
        else:
            rows = await self._database.fetch(SQL.entries, tenant=owner, namespace=namespace, ids=list(ids))
        # Sorted here, since the two databases collate differently.
        return sorted((Entry(**_fields(row)) for row in rows), key=lambda entry: entry.id)

    async def get(self, owner: str, namespace: str, document_id: str) -> Document | None:
        row = await self._database.fetch_one(SQL.get, tenant=owner, namespace=namespace, id=document_id)
        return Document(id=document_id, **_fields(row)) if row else None

    async def namespaces(self, owner: str, model: str) -> list[Namespace]:
        rows = sorted(map(tuple, await self._database.fetch(SQL.namespaces, tenant=owner, model=model)))
        return [Namespace(name=name, documents=documents, embedded=embedded) for name, documents, embedded in rows]

    async def vectors(self, owner: str, namespace: str, ids: Sequence[str], model: str) -> dict[str, bytes]:
        chunks = await self.chunks(owner, namespace, ids, model)
        return {in_context(each.title, each.heading, each.text): each.vector for each in chunks if each.vector}

    async def lacking_vectors(self, model: str, limit: int) -> list[tuple[str, str, str]]:
        rows = await self._database.fetch(SQL.lacking_vectors, model=model, limit=limit)
        return [tuple(row) for row in rows]

    async def version(self, owner: str, namespace: str) -> Version:
        return Version(*await self._database.fetch_one(SQL.version, tenant=owner, namespace=namespace) or ())

    async def changed_since(self, owner: str, namespace: str, version: int) -> list[str]:
        rows = await self._database.fetch(SQL.changed_since, tenant=owner, namespace=namespace, version=version)
        return [row["id"] for row in rows]

    async def chunks(self, owner: str, namespace: str, ids: Sequence[str], model: str) -> list[StoredChunk]:
        """In order, with the vectors that `model` made and no others."""
        rows = await self._database.fetch(SQL.chunks, tenant=owner, namespace=namespace, ids=list(ids), model=model)
        return sorted(StoredChunk(*row) for row in rows if row["position"] is not None)

    @asynccontextmanager
    async def _changing(self, owner: str, namespace: str) -> AsyncIterator[tuple[Transaction, int]]:
        async with self._database.transaction() as transaction:
            yield transaction, await self._next_version(transaction, owner, namespace)

    async def _next_version(self, transaction: Transaction, owner: str, namespace: str) -> int:
        self._changes.bump(transaction, KNOWLEDGE)
        (row,) = await transaction.fetch(SQL.next_version, tenant=owner, namespace=namespace)
        return int(row["version"])


def _fields(row: Row) -> dict[str, Row]:
    return {**dict(row), "edge": bool(row["edge"]), "customers": bool(row["customers"])}


def _row(ready: Prepared, version: int, stored: Row | None) -> tuple[object, ...]:
    d = ready.document
    edge = bool(stored and stored["edge"]) if d.edge is None else d.edge
    customers = bool(stored and stored["customers"]) if d.customers is None else d.customers
    return d.id, version, ready.model, edge, customers, d.source, d.digest, len(d.text), d.title, d.text


def _add_chunks(transaction: Transaction, owner: str, namespace: str, documents: Sequence[Prepared]) -> None:
    rows = [
        (owner, namespace, each.document.id, at, chunk.heading, chunk.text, each.vectors[at] if each.vectors else None)
        for each in documents
        for at, chunk in enumerate(each.chunks)
    ]
    transaction.insert(SQL.add_chunks, rows)
