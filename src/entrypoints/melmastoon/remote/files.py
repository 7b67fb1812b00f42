"""A client reads its files, and the server makes documents of them."""

import base64
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from melmastoon.api.area import Area
from melmastoon_core.errors import InvalidInput, TooLarge
from melmastoon_core.knowledge.add_files import File, FileResult, Progress

# In base64, this still fits in a request's body.
_MAX_FILE_MB = 18
_MAX_BATCH_CHARS = _MAX_FILE_MB * 1_000_000 * 4 // 3
_CHARS_PER_FILE = 2_000


@attrs.frozen
class SentFile:
    name: str
    path: str
    data: str = ""
    error: str | None = None
    """Why the client could not read it. A mirror must not take it for deleted."""

    async def load(self) -> bytes:
        if self.error is not None:
            raise InvalidInput(self.error)
        try:
            return base64.b64decode(self.data, validate=True)
        except ValueError:
            raise InvalidInput.at("data", "must be base64") from None


class ReceivedFiles(Area):
    async def store(
        self,
        files: list[SentFile],
        tenant: str,
        namespace: str,
        *,
        customers: bool | None = None,
        edge: bool | None = None,
        replace: bool = False,
        mirror: str | None = None,
        progress: Progress = lambda _: None,
    ) -> list[FileResult]:
        actor, loadable = self._actor(tenant), [File(each.name, each.path, each.load) for each in files]
        return await self.container.add_files()(
            actor,
            namespace,
            loadable,
            customers=customers,
            edge=edge,
            replace=replace,
            mirror=mirror,
            progress=progress,
        )


async def send_files(
    store: Callable[..., Awaitable[list[FileResult]]], files: list[File], tenant: str, namespace: str, **options: Any
) -> list[FileResult]:
    results: list[FileResult] = []
    batch: list[SentFile] = []
    size = 0
    for file in files:
        sent = await _read(file)
        if batch and size + len(sent.data) > _MAX_BATCH_CHARS:
            if options.get("mirror"):
                # It deletes whatever a request lacks, so it cannot be split.
                raise TooLarge(f"A remote mirror may hold {_MAX_FILE_MB} MB. Use add_files, or mirror on the server.")
            results += await store(batch, tenant, namespace, **options)
            batch, size = [], 0
        batch.append(sent)
        size += len(sent.data) + _CHARS_PER_FILE
    return results + await store(batch, tenant, namespace, **options)


async def _read(file: File) -> SentFile:
    try:
        data = base64.b64encode(await file.load()).decode()
        if len(data) > _MAX_BATCH_CHARS:
            raise TooLarge(f"A file that is sent to a server may be {_MAX_FILE_MB} MB at most.")
    except (InvalidInput, TooLarge) as error:
        return SentFile(file.name, file.path, error=str(error))
    return SentFile(file.name, file.path, data)
