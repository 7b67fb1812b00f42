from collections.abc import Sequence

import attrs

from melmastoon_core.access import PLATFORM, Actor, Role, checked_name
from melmastoon_core.errors import Misconfigured
from melmastoon_core.knowledge.errors import no_such_document
from melmastoon_core.knowledge.namespaces import owner_for_reading, owner_for_writing
from melmastoon_core.knowledge.ports import Documents, Embedder
from melmastoon_core.knowledge.values import Document, Entry, Namespace


@attrs.frozen
class Overview:
    items: list[Namespace]
    keywords_only: str | None
    """Why search goes by keywords alone, with the remedy; null when there is an embedding model."""


@attrs.frozen
class ManageDocuments:
    documents: Documents
    embedder: Embedder

    async def namespaces(self, actor: Actor) -> Overview:
        actor.require(Role.AUTHOR, Role.CALLER, Role.OPERATOR)
        try:
            model, reason = await self.embedder.model(), None
        except Misconfigured as error:
            model, reason = "none", error.detail
        own = await self.documents.namespaces(actor.tenant_id, model)
        return Overview([*own, *await self.documents.namespaces(PLATFORM, model)], reason)

    async def entries(self, actor: Actor, namespace: str) -> list[Entry]:
        return await self.documents.entries(owner_for_reading(namespace, actor), namespace)

    async def get(self, actor: Actor, namespace: str, document_id: str) -> Document:
        owner = owner_for_reading(namespace, actor)
        if document := await self.documents.get(owner, namespace, checked_name("id", document_id)):
            return document
        raise no_such_document(namespace, document_id)

    async def set_flags(
        self, actor: Actor, namespace: str, document_id: str, *, customers: bool | None = None, edge: bool | None = None
    ) -> Entry:
        """A flag that is None stays as it was."""
        owner = owner_for_writing(namespace, actor)
        (entry,) = await self._existing(owner, namespace, [document_id])
        flags = Document(id=entry.id, text="", customers=customers, edge=edge, source=entry.source)
        await self.documents.amend(owner, namespace, [flags])
        return (await self._existing(owner, namespace, [document_id]))[0]

    async def delete(self, actor: Actor, namespace: str, document_ids: Sequence[str]) -> None:
        """All of them, or none if one is unknown."""
        owner = owner_for_writing(namespace, actor)
        await self._existing(owner, namespace, document_ids)
        await self.documents.write(owner, namespace, remove=document_ids)

    async def _existing(self, owner: str, namespace: str, ids: Sequence[str]) -> list[Entry]:
        entries = await self.documents.entries(owner, namespace, [checked_name("id", each) for each in ids])
        if unknown := set(ids) - {each.id for each in entries}:
            raise no_such_document(namespace, min(unknown))
        return entries
