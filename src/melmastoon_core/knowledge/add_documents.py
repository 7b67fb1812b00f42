from collections.abc import Sequence

import attrs

from melmastoon_core.access import Actor, checked_name
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import storable
from melmastoon_core.knowledge.chunking import chunks_of
from melmastoon_core.knowledge.namespaces import owner_for_writing
from melmastoon_core.knowledge.ports import Documents
from melmastoon_core.knowledge.values import Document


@attrs.frozen
class AddDocuments:
    documents: Documents

    async def __call__(self, actor: Actor, namespace: str, documents: Sequence[Document]) -> int:
        """Add or replace documents, which are searchable on return. Returns how many were new or changed."""
        owner = owner_for_writing(namespace, actor)
        cleaned: dict[str, Document] = {}
        for index, document in enumerate(documents):
            if checked_name(f"documents.{index}.id", document.id) in cleaned:
                raise InvalidInput.at(f"documents.{index}.id", f"{document.id!r} is given twice")
            if not document.text.strip():
                raise InvalidInput.at(f"documents.{index}.text", "is empty")
            cleaned[document.id] = attrs.evolve(document, title=storable(document.title), text=storable(document.text))
        return await self.documents.upsert(
            owner, namespace, [(each, chunks_of(each.text)) for each in cleaned.values()]
        )
