"""What knowledge needs from the outside."""

from collections.abc import Sequence
from typing import Protocol

from melmastoon_core.knowledge.values import Chunk, Document, Passage


class Documents(Protocol):
    async def upsert(self, tenant_id: str, namespace: str, documents: Sequence[tuple[Document, list[Chunk]]]) -> int:
        """Store all or none, and return how many were new or changed."""


class Search(Protocol):
    async def search(
        self, tenant_id: str, namespace: str, query: str, *, limit: int, customers_only: bool
    ) -> list[Passage]:
        """Best first. A namespace that does not exist is empty."""
