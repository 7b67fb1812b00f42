from collections.abc import Sequence

import attrs

from melmastoon_core.access import DEMO_TENANT, PLATFORM, Actor, Role
from melmastoon_core.knowledge.add_documents import AddDocuments
from melmastoon_core.knowledge.ports import Documents
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE, MANUAL_SOURCE, Document

_INSTALLER = Actor(DEMO_TENANT, "manual", frozenset({Role.OPERATOR}))


@attrs.frozen
class InstallManual:
    documents: Documents
    add_documents: AddDocuments

    async def __call__(self, pages: Sequence[Document]) -> None:
        """Make `kb_global` hold these pages of the manual and no others. What anyone else put there is left alone."""
        sources = {each.id: each.source for each in await self.documents.entries(PLATFORM, GLOBAL_NAMESPACE)}
        ours = {
            page.id: attrs.evolve(page, source=MANUAL_SOURCE, edge=None, customers=None)
            for page in pages
            if sources.get(page.id, MANUAL_SOURCE) == MANUAL_SOURCE
        }
        await self.add_documents(_INSTALLER, GLOBAL_NAMESPACE, list(ours.values()), embed_later=True)
        if gone := [name for name, source in sources.items() if source == MANUAL_SOURCE and name not in ours]:
            await self.documents.write(PLATFORM, GLOBAL_NAMESPACE, remove=gone)
