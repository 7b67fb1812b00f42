from collections.abc import Sequence

from melmastoon.api.area import Area, host
from melmastoon_core.knowledge.values import Document


class Knowledge(Area):
    async def add(self, documents: Sequence[Document], *, tenant: str, namespace: str = "tutor") -> int:
        """Add or replace documents, which are searchable on return. Returns how many were new or changed."""
        return await self.container.add_documents()(host(tenant), namespace, documents)
