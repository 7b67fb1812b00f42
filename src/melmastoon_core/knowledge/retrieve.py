from collections.abc import Sequence

import attrs

from melmastoon_core.access import DEMO_TENANT, PLATFORM, Audience
from melmastoon_core.knowledge.namespaces import owner_of
from melmastoon_core.knowledge.ports import Search
from melmastoon_core.knowledge.values import Passage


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
        rankings = []
        for namespace in namespaces:
            owner = owner_of(namespace, tenant_id)
            # The demo tenant's customers may read the manual, so that a first run has something to answer.
            restricted = audience is Audience.CUSTOMER and not (owner == PLATFORM and tenant_id == DEMO_TENANT)
            rankings += [
                await self.index.search(owner, namespace, text, limit=limit, customers_only=restricted)
                for text in (query, *(f"{query} {more}" for more in context))
            ]
        # Scores of different indexes do not compare, so the rankings take turns.
        found: dict[tuple[str, str, str], Passage] = {}
        for _, passage in sorted((pair for each in rankings for pair in enumerate(each)), key=lambda pair: pair[0]):
            found.setdefault((passage.namespace, passage.document_id, passage.text), passage)
        return tuple(found.values())[:limit]
