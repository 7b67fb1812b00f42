"""The searchable form of what one audience may read in one namespace."""

import heapq
import itertools
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from melmastoon_adapters.search.keywords import KeywordIndex
from melmastoon_adapters.search.terms import asked_about, definition_of, definitions_in, terms
from melmastoon_adapters.sql.documents import StoredChunk
from melmastoon_core.knowledge.values import Passage, in_context

if TYPE_CHECKING:
    from melmastoon_adapters.search.vectors import VectorIndex

# Words and meaning count alike, and so do a chunk and the document around it.
MEANING_WEIGHT = 0.5
DOCUMENT_WEIGHT = 0.5
_CANDIDATES = 60
_BYTES_PER_CHUNK = 300


class _Chunk(NamedTuple):
    document_id: str
    position: int
    title: str
    heading: str
    text: str

    @property
    def terms(self) -> list[str]:
        return terms(in_context(self.title, self.heading, self.text))

    @property
    def memory(self) -> int:
        return sys.getsizeof(self.text) + sys.getsizeof(self.heading) + _BYTES_PER_CHUNK


class Index:
    """Not for two threads at once."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self.documents: dict[str, range] = {}
        self.chunks: dict[int, _Chunk] = {}
        self._slots_used = 0
        self._text_memory = 0
        self._keywords = KeywordIndex()
        self._vectors: VectorIndex | None = None
        self._without_vectors: set[str] = set()

    @property
    def has_vectors(self) -> bool:
        """For every document: those without would otherwise lose to those with."""
        return self._vectors is not None and not self._without_vectors

    @property
    def memory(self) -> int:
        return self._text_memory + self._keywords.memory + (self._vectors.memory if self._vectors else 0)

    @property
    def is_mostly_gaps(self) -> bool:
        return self._slots_used > 2 * len(self.chunks) + 1000

    def replace(self, document_ids: Iterable[str], chunks: Sequence[StoredChunk]) -> None:
        """Take these documents out, and put those of `chunks` in."""
        for document_id in document_ids:
            if slots := self.documents.pop(document_id, None):
                self._remove(document_id, slots)
        for document_id, stored in itertools.groupby(chunks, lambda chunk: chunk.document_id):
            first = self._slots_used
            for each in stored:
                self._add(each)
            self.documents[document_id] = range(first, self._slots_used)

    def search(self, query: str, vector: bytes | None, limit: int, *, one_per_document: bool) -> list[Passage]:
        definition = definition_of(asked_about(query))
        weights = self._keywords.weights([*terms(query), *[definition] * (definition in self._keywords)])
        cosines = self._vectors.similarities(vector) if self._vectors and vector and self.has_vectors else None
        wanted = max(_CANDIDATES, limit)
        while True:
            candidates = self._first(self._keywords.leaders(weights, wanted), wanted)
            if cosines is not None:
                from melmastoon_adapters.search.vectors import leaders

                candidates |= self._first(leaders(cosines, wanted), wanted)
            documents = {self.chunks[slot].document_id for slot in candidates}
            # One long document can hold all the best chunks.
            if not one_per_document or len(documents) >= min(limit, len(self.documents)) or len(candidates) < wanted:
                break
            wanted *= 4
        if not candidates:
            return []
        slots = sorted(candidates, key=self.chunks.__getitem__)
        words = self._word_scores(weights, slots)
        meaning = None if cosines is None else cosines[slots].tolist()
        scores = words if meaning is None else _fused(words, meaning)
        found: dict[object, Passage] = {}
        for at in sorted(range(len(slots)), key=lambda at: -scores[at]):
            chunk = self.chunks[slots[at]]
            if (key := chunk.document_id if one_per_document else chunk._replace(position=0)) not in found:
                found[key] = self._passage(chunk, scores[at], meaning[at] if meaning else None)
            if len(found) == limit:
                break
        return list(found.values())

    def _first(self, scores: dict[int, float], count: int) -> set[int]:
        """Ties go by the document's id, since slots tell the order of arrival."""
        if len(scores) <= count:
            return set(scores)
        return set(heapq.nsmallest(count, scores, key=lambda slot: (-scores[slot], self.chunks[slot])))

    def _word_scores(self, weights: dict[str, float], slots: list[int]) -> list[float]:
        around = [self.documents[self.chunks[slot].document_id] for slot in slots]
        distinct = list(set(around))
        whole = dict(zip(distinct, self._keywords.scores(weights, distinct, len(self.documents)), strict=True))
        own = self._keywords.scores(weights, [range(slot, slot + 1) for slot in slots], len(self.chunks))
        return [
            (1 - DOCUMENT_WEIGHT) * score + DOCUMENT_WEIGHT * whole[document]
            for score, document in zip(own, around, strict=True)
        ]

    def _passage(self, chunk: _Chunk, score: float, similarity: float | None) -> Passage:
        return Passage(
            namespace=self._namespace,
            document_id=chunk.document_id,
            title=chunk.title,
            heading=chunk.heading,
            text=chunk.text,
            score=round(score, 6),
            similarity=None if similarity is None else round(similarity, 4),
        )

    def _add(self, stored: StoredChunk) -> None:
        slot = self._slots_used
        self._slots_used += 1
        chunk = _Chunk(stored.document_id, stored.position, stored.title, stored.heading, stored.text)
        self.chunks[slot] = chunk
        self._text_memory += chunk.memory
        self._keywords.add(chunk.terms, definitions_in(chunk.text))
        if stored.vector is None:
            self._without_vectors.add(stored.document_id)
            return
        if self._vectors is None:
            from melmastoon_adapters.search.vectors import VectorIndex

            self._vectors = VectorIndex(len(stored.vector))
        self._vectors.put(slot, stored.vector)

    def _remove(self, document_id: str, slots: range) -> None:
        chunks = [self.chunks.pop(slot) for slot in slots]
        self._text_memory -= sum(chunk.memory for chunk in chunks)
        self._keywords.remove(slots, (term for chunk in chunks for term in chunk.terms + definitions_in(chunk.text)))
        if document_id in self._without_vectors:
            self._without_vectors.remove(document_id)
        elif self._vectors is not None:
            self._vectors.remove(slots)


def _fused(words: list[float], meaning: list[float]) -> list[float]:
    """Both run from 0 to 1 whatever the query, so a weak best match in one cannot outvote a strong one."""
    return [(1 - MEANING_WEIGHT) * w + MEANING_WEIGHT * max(m, 0) for w, m in zip(words, meaning, strict=True)]
