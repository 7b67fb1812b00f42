import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from melmastoon.api.area import Area
from melmastoon_core.access import DEMO_TENANT, Audience
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.add_files import File, FileResult, Progress
from melmastoon_core.knowledge.manage_documents import Overview
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE, Document, Entry, Passage

PathLike = str | os.PathLike[str]


class Knowledge(Area):
    async def add(self, documents: Sequence[Document], *, tenant: str, namespace: str = "tutor") -> int:
        """Add or replace documents, which are searchable on return. Returns how many were new or changed."""
        return await self.container.add_documents()(self._actor(tenant), namespace, documents)

    async def add_files(
        self,
        *paths: PathLike,
        tenant: str,
        namespace: str = "tutor",
        customers: bool | None = None,
        edge: bool | None = None,
        prefix: str | None = None,
        replace: bool = False,
        progress: Progress = lambda _: None,
    ) -> list[FileResult]:
        """Files and folders. One that fails is in the result with its cause, and the rest go on."""
        files = await _files(paths, prefix)
        return await self._store(
            files, tenant, namespace, customers=customers, edge=edge, replace=replace, progress=progress
        )

    async def mirror(
        self,
        folder: PathLike,
        *,
        name: str | None = None,
        tenant: str = DEMO_TENANT,
        namespace: str = GLOBAL_NAMESPACE,
        customers: bool | None = None,
        edge: bool | None = None,
        progress: Progress = lambda _: None,
    ) -> list[FileResult]:
        """Make the documents under `name/`, by default the folder's own name, match the folder. Others stay."""
        if not (path := Path(folder).expanduser().resolve()).is_dir():
            raise InvalidInput(f"{folder} is not a folder.")
        name = name or path.name
        files = await _files([path], name)
        return await self._store(
            files, tenant, namespace, customers=customers, edge=edge, mirror=name, progress=progress
        )

    async def search(
        self, query: str, *, tenant: str, namespace: str = "tutor", limit: int = 10, as_customer: bool = False
    ) -> list[Passage]:
        """The best documents first, each with its best chunk."""
        audience = Audience.CUSTOMER if as_customer else Audience.STAFF
        return await self.container.search_documents()(
            self._actor(tenant), namespace, query, limit=limit, audience=audience
        )

    async def namespaces(self, *, tenant: str) -> Overview:
        return await self.container.manage_documents().namespaces(self._actor(tenant))

    async def entries(self, *, tenant: str, namespace: str = "tutor") -> list[Entry]:
        return await self.container.manage_documents().entries(self._actor(tenant), namespace)

    async def get(self, document_id: str, *, tenant: str, namespace: str = "tutor") -> Document:
        return await self.container.manage_documents().get(self._actor(tenant), namespace, document_id)

    async def set_flags(
        self,
        document_id: str,
        *,
        tenant: str,
        namespace: str = "tutor",
        customers: bool | None = None,
        edge: bool | None = None,
    ) -> Entry:
        """A flag that is None stays as it was."""
        documents = self.container.manage_documents()
        return await documents.set_flags(self._actor(tenant), namespace, document_id, customers=customers, edge=edge)

    async def delete(self, *document_ids: str, tenant: str, namespace: str = "tutor") -> None:
        """All of them, or none if one is unknown."""
        await self.container.manage_documents().delete(self._actor(tenant), namespace, document_ids)

    async def _store(self, files: list[File], tenant: str, namespace: str, **options: Any) -> list[FileResult]:
        return await self.container.add_files()(self._actor(tenant), namespace, files, **options)


async def _files(paths: Sequence[PathLike], prefix: str | None) -> list[File]:
    from melmastoon_adapters.files.folders import files_at

    return await asyncio.to_thread(files_at, [Path(each) for each in paths], prefix)
