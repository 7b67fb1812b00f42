import attrs

from melmastoon_core.knowledge.chunking import prepared
from melmastoon_core.knowledge.ports import Documents, Embedder
from melmastoon_core.knowledge.values import Prepared

_DOCUMENTS_AT_ONCE = 20


@attrs.frozen
class EmbedDocuments:
    """Both methods raise Misconfigured while there is no model that runs."""

    documents: Documents
    embedder: Embedder

    async def __call__(self, owner: str, namespace: str, documents: list[Prepared]) -> list[Prepared]:
        """With their vectors. The chunks that an edit left alone keep theirs."""
        model = await self.embedder.model()
        known = await self.documents.vectors(owner, namespace, [each.document.id for each in documents], model)
        new = list(dict.fromkeys(text for each in documents for text in each.texts if text not in known))
        known.update(zip(new, await self.embedder.embed(model, new), strict=True))
        return [attrs.evolve(each, model=model, vectors=[known[text] for text in each.texts]) for each in documents]

    async def catch_up(self) -> int:
        """Embed some documents that were stored under another model, or none. Returns how many: 0 when done."""
        lacking = await self.documents.lacking_vectors(await self.embedder.model(), _DOCUMENTS_AT_ONCE)
        for owner, namespace, document_id in lacking:
            if document := await self.documents.get(owner, namespace, document_id):
                embedded = await self(owner, namespace, await prepared([document]))
                await self.documents.put_vectors(owner, namespace, embedded)
        return len(lacking)
