"""What knowledge needs from the outside. `owner` is a tenant's id, or PLATFORM."""

from collections.abc import Sequence
from typing import Protocol

from melmastoon_core.knowledge.values import Document, Entry, Namespace, Passage, Prepared, Shelf


class Documents(Protocol):
    async def write(self, owner: str, namespace: str, put: Sequence[Prepared] = (), remove: Sequence[str] = ()) -> None:
        """All or none."""

    async def amend(self, owner: str, namespace: str, documents: Sequence[Document]) -> None:
        """Store the flags and the source alone."""

    async def entries(self, owner: str, namespace: str, ids: Sequence[str] | None = None) -> list[Entry]:
        """Ordered by id. Without `ids`, all of them."""

    async def get(self, owner: str, namespace: str, document_id: str) -> Document | None: ...

    async def namespaces(self, owner: str, model: str) -> list[Namespace]:
        """Those that hold documents, by name."""

    async def vectors(self, owner: str, namespace: str, ids: Sequence[str], model: str) -> dict[str, bytes]:
        """What `model` made of these documents' chunks, by the text that it read."""

    async def lacking_vectors(self, model: str, limit: int) -> list[tuple[str, str, str]]:
        """The owner, namespace and id of documents that have none from `model`."""

    async def put_vectors(self, owner: str, namespace: str, documents: Sequence[Prepared]) -> None:
        """Skips a document that has changed or gone since it was read."""


class Embedder(Protocol):
    async def model(self) -> str:
        """An id that changes whenever the vectors would. Raises Misconfigured, with the remedy, if there is none."""

    async def embed(self, model: str, texts: Sequence[str]) -> list[bytes]:
        """A text's vector depends on nothing but the text. Raises Misconfigured if `model` cannot be run now."""


class Search(Protocol):
    async def search(
        self, owner: str, namespace: str, query: str, *, limit: int, shelf: Shelf, one_per_document: bool = False
    ) -> list[Passage]:
        """Best first, with scores from 0 to 1 that compare across namespaces. One that does not exist is empty."""


class FileReader(Protocol):
    async def read(self, name: str, data: bytes) -> tuple[str, str]:
        """The title, and the text as Markdown. Raises UnreadableFile or TooLarge, naming the cause."""
