from collections.abc import Awaitable, Callable, Sequence
from enum import StrEnum

import attrs

from melmastoon_core.access import Actor, checked_name
from melmastoon_core.errors import InvalidInput, TooLarge
from melmastoon_core.knowledge.add_documents import AddDocuments
from melmastoon_core.knowledge.errors import DocumentExists
from melmastoon_core.knowledge.namespaces import owner_for_writing
from melmastoon_core.knowledge.ports import Documents, FileReader
from melmastoon_core.knowledge.values import Document, Entry

_UPLOAD_SOURCE = "upload"


@attrs.frozen
class File:
    name: str
    """Becomes the document's id, and its ending tells the format."""
    path: str
    load: Callable[[], Awaitable[bytes]]


class Change(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DELETED = "deleted"
    FAILED = "failed"


@attrs.frozen
class FileResult:
    id: str
    change: Change
    error: str | None = None


Progress = Callable[[FileResult], None]


@attrs.frozen
class AddFiles:
    """A flag that is None stays as it was."""

    documents: Documents
    reader: FileReader
    add_documents: AddDocuments

    async def upload(
        self,
        actor: Actor,
        namespace: str,
        name: str,
        data: bytes,
        *,
        customers: bool | None = None,
        edge: bool | None = None,
        replace: bool = False,
    ) -> FileResult:
        """One file, whose fault is raised. A name says nothing of the folder, so an update takes `replace`."""
        owner = owner_for_writing(namespace, actor)
        stored = await self.documents.entries(owner, namespace, [checked_name("name", name)])
        title, text = await self.reader.read(name, data)
        document = Document(id=name, title=title, text=text, customers=customers, edge=edge, source=_UPLOAD_SOURCE)
        return await self._put(actor, namespace, document, stored[0] if stored else None, replace=replace)

    async def __call__(
        self,
        actor: Actor,
        namespace: str,
        files: Sequence[File],
        *,
        customers: bool | None = None,
        edge: bool | None = None,
        replace: bool = False,
        mirror: str | None = None,
        progress: Progress = lambda _: None,
    ) -> list[FileResult]:
        """A file that fails leaves its document as it was, and the rest go on.

        With `mirror`, the documents that this mirror brought before and that are not among `files` are deleted.
        """
        owner = owner_for_writing(namespace, actor)
        mirrored = None if mirror is None else f"mirror:{checked_name('name', mirror)}"
        if mirrored and not files:
            raise InvalidInput("The folder holds no documents, so mirroring it would delete them all.")
        stored = {each.id: each for each in await self.documents.entries(owner, namespace)}
        # A file keeps its document, whether it is named alone or reached through its folder.
        ids_by_source = {} if mirrored else {each.source: each.id for each in stored.values()}
        results = []
        for file in files:
            name, source = ids_by_source.get(file.path, file.name), mirrored or file.path
            entry = stored.get(name)
            try:
                title, text = await self.reader.read(checked_name("name", name), await file.load())
                document = Document(id=name, title=title, text=text, customers=customers, edge=edge, source=source)
                is_own = entry is not None and entry.source == source
                results.append(await self._put(actor, namespace, document, entry, replace=replace or is_own))
            except (InvalidInput, TooLarge, DocumentExists) as error:
                results.append(FileResult(name, Change.FAILED, str(error)))
            progress(results[-1])
        present = {each.id for each in results}
        if gone := [each.id for each in stored.values() if each.source == mirrored and each.id not in present]:
            await self.documents.write(owner, namespace, remove=gone)
            for name in gone:
                results.append(FileResult(name, Change.DELETED))
                progress(results[-1])
        return results

    async def _put(
        self, actor: Actor, namespace: str, document: Document, entry: Entry | None, *, replace: bool
    ) -> FileResult:
        if entry is not None and entry.digest != document.digest and not replace:
            raise DocumentExists(
                f"A different document named {document.id!r} is stored already (source: {entry.source or 'API'}). "
                "Give this one another name, or use the replace option."
            )
        if not await self.add_documents(actor, namespace, [document]):
            return FileResult(document.id, Change.UNCHANGED)
        return FileResult(document.id, Change.UPDATED if entry else Change.ADDED)
