"""One index for each tenant, namespace and audience, so that nobody's statistics touch another's."""

import asyncio

from melmastoon_adapters.search.keywords import KeywordIndex
from melmastoon_adapters.sql.documents import KNOWLEDGE, SqlDocuments
from melmastoon_core.changes import Changes
from melmastoon_core.knowledge.values import Passage
from melmastoon_core.memo import Memo


class Indexes:
    def __init__(self, documents: SqlDocuments, changes: Changes) -> None:
        self._documents = documents
        self._versions: Memo[tuple[str, str], int] = Memo(lambda key: documents.version(*key), size=20_000)
        self._indexes = Memo(self._build, size=64)
        changes.watch(KNOWLEDGE, self._versions.clear)

    async def search(
        self, tenant_id: str, namespace: str, query: str, *, limit: int, customers_only: bool
    ) -> list[Passage]:
        if not (version := await self._versions.get((tenant_id, namespace))):
            return []
        index = await self._indexes.get((tenant_id, namespace, customers_only, version))
        return [
            Passage(
                namespace=namespace,
                document_id=chunk.document_id,
                title=chunk.title,
                heading=chunk.heading,
                text=chunk.text,
                score=score,
            )
            for score, chunk in index.search(query, limit)
        ]

    async def _build(self, key: tuple[str, str, bool, int]) -> KeywordIndex:
        tenant_id, namespace, customers_only, _ = key
        chunks = await self._documents.chunks(tenant_id, namespace)
        return await asyncio.to_thread(KeywordIndex, [each for each in chunks if each.customers or not customers_only])
