from collections.abc import Sequence

import attrs

from melmastoon_core.access import PLATFORM, Audience
from melmastoon_core.knowledge.namespaces import owner_of, shelf_for
from melmastoon_core.knowledge.ports import Search
from melmastoon_core.knowledge.values import MAX_QUERY_CHARS, Passage

_CONTEXT_WEIGHT = 0.6
# A tenant's own documents come first, and a small namespace scores low for all the words that it lacks.
_PLATFORM_WEIGHT = 0.6
# Deeper than the limit, so that context can lift a passage that the query alone ranks just too low.
_DEPTH = 3


@attrs.frozen
class Retrieve:
    index: Search

    async def __call__(
        self,
        tenant_id: str,
        namespaces: Sequence[str],
        query: str,
        *,
        audience: Audience,
        limit: int,
        context: Sequence[str] = (),
    ) -> tuple[Passage, ...]:
        """The best passages that `audience` may read. `context` helps when the query alone says little."""
        query = query[:MAX_QUERY_CHARS]
        depth = limit * _DEPTH if context else limit
        found: dict[tuple[str, ...], Passage] = {}
        for namespace in namespaces:
            owner = owner_of(namespace, tenant_id)
            shelf = shelf_for(audience, tenant_id, owner)
            for text, weight in [(query, 1), *((f"{query} {more}", _CONTEXT_WEIGHT) for more in context)]:
                for passage in await self.index.search(owner, namespace, text, limit=depth, shelf=shelf):
                    # Similarity stays that to the query itself.
                    similarity = passage.similarity if text == query else None
                    known = found.get(_place(passage)) or attrs.evolve(passage, score=0, similarity=similarity)
                    score = known.score + passage.score * weight * (_PLATFORM_WEIGHT if owner == PLATFORM else 1)
                    found[_place(passage)] = attrs.evolve(known, score=round(score, 6))
        ranked = sorted(found.values(), key=lambda passage: -passage.score)
        # A large namespace must not crowd a small one out.
        places = limit // (len(namespaces) + 1)
        kept = [passage for name in namespaces for passage in [p for p in ranked if p.namespace == name][:places]]
        kept += [passage for passage in ranked if passage not in kept][: limit - len(kept)]
        return tuple(passage for passage in ranked if passage in kept)


def _place(passage: Passage) -> tuple[str, ...]:
    return passage.namespace, passage.document_id, passage.heading, passage.text
