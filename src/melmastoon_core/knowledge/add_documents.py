import contextlib
from collections.abc import Sequence

import attrs

from melmastoon_core.access import Actor, checked_name
from melmastoon_core.errors import InvalidInput, Misconfigured, Problem, TooLarge
from melmastoon_core.json_values import storable
from melmastoon_core.knowledge.chunking import prepared
from melmastoon_core.knowledge.embed_documents import EmbedDocuments
from melmastoon_core.knowledge.namespaces import owner_for_writing
from melmastoon_core.knowledge.ports import Documents
from melmastoon_core.knowledge.values import MAX_CHUNKS, MAX_TEXT_CHARS, MAX_TITLE_CHARS, Document, Entry


@attrs.frozen
class AddDocuments:
    documents: Documents
    embed: EmbedDocuments

    async def __call__(
        self, actor: Actor, namespace: str, documents: Sequence[Document], *, embed_later: bool = False
    ) -> int:
        """Add or replace documents, which are searchable on return. Returns how many were new or changed."""
        owner = owner_for_writing(namespace, actor)
        given = _checked(documents)
        stored = {each.id: each for each in await self.documents.entries(owner, namespace, list(given))}
        rewritten, amended = [], []
        for document in given.values():
            entry = stored.get(document.id)
            if entry is None or entry.digest != document.digest:
                rewritten.append(document)
            elif _amends(document, entry):
                amended.append(document)
        if rewritten:
            ready = await prepared(rewritten)
            if crowded := [each.document.id for each in ready if len(each.chunks) > MAX_CHUNKS]:
                raise TooLarge(f"{crowded[0]!r} has over {MAX_CHUNKS:,} sections. Split it.")
            if not embed_later:
                # Without a model they are found by keywords, and get their vectors when one arrives.
                with contextlib.suppress(Misconfigured):
                    ready = await self.embed(owner, namespace, ready)
            await self.documents.write(owner, namespace, ready)
        if amended:
            await self.documents.amend(owner, namespace, amended)
        return len(rewritten) + len(amended)


def _checked(documents: Sequence[Document]) -> dict[str, Document]:
    cleaned: dict[str, Document] = {}
    for index, document in enumerate(documents):
        path = f"documents.{index}"
        if checked_name(f"{path}.id", document.id) in cleaned:
            raise InvalidInput.at(f"{path}.id", f"{document.id!r} is given twice")
        if len(document.text) > MAX_TEXT_CHARS:
            problem = Problem(f"{path}.text", f"has over {MAX_TEXT_CHARS:,} characters; split it")
            raise TooLarge("A document is too long.", [problem])
        if len(document.title) > MAX_TITLE_CHARS:
            raise InvalidInput.at(f"{path}.title", f"has over {MAX_TITLE_CHARS:,} characters")
        if not document.text.strip():
            raise InvalidInput.at(f"{path}.text", "is empty")
        cleaned[document.id] = attrs.evolve(
            document, title=storable(document.title), text=storable(document.text), source=storable(document.source)
        )
    return cleaned


def _amends(document: Document, entry: Entry) -> bool:
    return (
        document.edge not in (None, entry.edge)
        or document.customers not in (None, entry.customers)
        or document.source != entry.source
    )
