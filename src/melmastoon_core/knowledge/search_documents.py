import attrs

from melmastoon_core.access import Actor, Audience
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.namespaces import owner_for_reading, shelf_for
from melmastoon_core.knowledge.ports import Search
from melmastoon_core.knowledge.values import MAX_QUERY_CHARS, Passage

MAX_RESULTS = 100


@attrs.frozen
class SearchDocuments:
    index: Search

    async def __call__(
        self, actor: Actor, namespace: str, query: str, *, limit: int = 10, audience: Audience = Audience.STAFF
    ) -> list[Passage]:
        """The best documents first, each with its best chunk. Staff may ask to see what a customer would."""
        owner = owner_for_reading(namespace, actor)
        if not query.strip() or len(query) > MAX_QUERY_CHARS:
            raise InvalidInput.at("query", f"must be text of 1 to {MAX_QUERY_CHARS:,} characters")
        if not 1 <= limit <= MAX_RESULTS:
            raise InvalidInput.at("limit", f"must be from 1 to {MAX_RESULTS}")
        shelf = shelf_for(audience, actor.tenant_id, owner)
        return await self.index.search(owner, namespace, query, limit=limit, shelf=shelf, one_per_document=True)
