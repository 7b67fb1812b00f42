"""One index for each tenant, namespace and audience, so that nobody's statistics touch another's."""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import Callable

import attrs

from melmastoon_adapters.search.embedder import LocalEmbedder
from melmastoon_adapters.search.index import Index
from melmastoon_adapters.sql.documents import KNOWLEDGE, SqlDocuments, Version
from melmastoon_core.changes import Changes
from melmastoon_core.errors import Misconfigured
from melmastoon_core.knowledge.values import Passage, Shelf
from melmastoon_core.memo import Memo

_DOCUMENTS_PER_READ = 200
# A search of this many chunks takes about as long as a trip to a thread.
_INLINE_CHUNKS = 1000
_MAX_INDEXES = 5000


@attrs.define
class _Kept:
    index: Index
    model: str
    version: int = 0
    memory: int = 0
    turn: asyncio.Lock = attrs.field(factory=asyncio.Lock)


class Indexes:
    """An index is built when first searched, and then takes in only the documents that changed."""

    def __init__(self, documents: SqlDocuments, embedder: LocalEmbedder, changes: Changes, memory_mb: int) -> None:
        self._documents = documents
        self._embedder = embedder
        self._memory_limit = memory_mb * 1_000_000
        self._versions: Memo[tuple[str, str], Version] = Memo(lambda key: documents.version(*key), size=20_000)
        self._kept: OrderedDict[tuple[str, str, Shelf], _Kept] = OrderedDict()
        self.vectors_wanted = asyncio.Event()
        """Set when a search had to go by keywords although there is a model."""
        changes.watch(KNOWLEDGE, self._versions.clear)

    @property
    def memory(self) -> int:
        return sum(each.memory for each in self._kept.values())

    def clear_memory(self) -> None:
        self._kept.clear()
        self._embedder.clear_memory()

    async def search(
        self, owner: str, namespace: str, query: str, *, limit: int, shelf: Shelf, one_per_document: bool = False
    ) -> list[Passage]:
        version = await self._versions.get((owner, namespace))
        if not version.latest:
            return []
        model = await self._embedder.model_if_any()
        key = (owner, namespace, shelf)
        kept = self._kept.get(key)
        if kept is None or kept.model != model or kept.index.is_mostly_gaps:
            kept = self._kept[key] = _Kept(Index(namespace), model)
        self._kept.move_to_end(key)
        if kept.version < version.latest:
            # Shielded, since a thread goes on after its caller has gone, and must keep the turn until it ends.
            await asyncio.shield(self._catch_up(kept, key, version))
        index, vector = kept.index, None
        if not index.chunks and not kept.turn.locked():
            return []
        if index.has_vectors:
            with contextlib.suppress(Misconfigured):
                vector = await self._embedder.embed_query(model, query)
        elif model:
            self.vectors_wanted.set()

        def search() -> list[Passage]:
            return index.search(query, vector, limit, one_per_document=one_per_document)

        if len(index.chunks) <= _INLINE_CHUNKS and not kept.turn.locked():
            return search()
        return await asyncio.shield(_in_turn(kept, search))

    async def _catch_up(self, kept: _Kept, key: tuple[str, str, Shelf], version: Version) -> None:
        owner, namespace, shelf = key
        async with kept.turn:
            if kept.version >= version.latest:
                return
            if kept.index.documents and version.last_removal > kept.version:
                present = await self._documents.changed_since(owner, namespace, 0)
                await asyncio.to_thread(kept.index.replace, kept.index.documents.keys() - present, [])
            changed = await self._documents.changed_since(owner, namespace, kept.version)
            for start in range(0, len(changed), _DOCUMENTS_PER_READ):
                ids = changed[start : start + _DOCUMENTS_PER_READ]
                chunks = await self._documents.chunks(owner, namespace, ids, kept.model)
                readable = [each for each in chunks if shelf.holds(customers=each.customers, source=each.source)]
                await asyncio.to_thread(kept.index.replace, ids, readable)
            kept.version, kept.memory = version.latest, kept.index.memory
        memory = self.memory
        while len(self._kept) > 1 and (memory > self._memory_limit or len(self._kept) > _MAX_INDEXES):
            memory -= self._kept.popitem(last=False)[1].memory


async def _in_turn(kept: _Kept, search: Callable[[], list[Passage]]) -> list[Passage]:
    async with kept.turn:
        return await asyncio.to_thread(search)
