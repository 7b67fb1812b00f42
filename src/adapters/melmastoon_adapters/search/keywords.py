"""BM25 over one namespace's chunks."""

from collections.abc import Sequence

import tantivy

from melmastoon_adapters.search.terms import terms
from melmastoon_adapters.sql.documents import StoredChunk

_MAX_QUERY_TERMS = 200


class KeywordIndex:
    def __init__(self, chunks: Sequence[StoredChunk]) -> None:
        self.chunks = chunks
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        self._schema = builder.build()
        index = tantivy.Index(self._schema)
        # One thread and one segment, so that a document's number is its place in `chunks`.
        writer = index.writer(heap_size=1_000_000_000, num_threads=1)
        for chunk in chunks:
            writer.add_document(tantivy.Document(terms=" ".join(terms(f"{chunk.title} {chunk.heading} {chunk.text}"))))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self._searcher = index.searcher()

    def search(self, query: str, limit: int) -> list[tuple[float, StoredChunk]]:
        wanted = terms(query)[:_MAX_QUERY_TERMS]
        any_term = [(tantivy.Occur.Should, tantivy.Query.term_query(self._schema, "terms", term)) for term in wanted]
        hits = self._searcher.search(tantivy.Query.boolean_query(any_term), limit, count=False).hits
        return [(score, self.chunks[address.doc]) for score, address in hits]
