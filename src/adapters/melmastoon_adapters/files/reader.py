import asyncio
from pathlib import PurePosixPath
from typing import Any

from melmastoon_adapters.files.text import from_text
from melmastoon_adapters.workers.pool import Workers
from melmastoon_core.errors import TooLarge
from melmastoon_core.inference.models import AttemptFailed
from melmastoon_core.knowledge.errors import UnreadableFile
from melmastoon_core.knowledge.markdown import title_of
from melmastoon_core.knowledge.values import MAX_FILE_BYTES, MAX_TEXT_CHARS, MAX_TITLE_CHARS

_PLAIN = "melmastoon_adapters.files.text:from_text"
_HTML = "melmastoon_adapters.files.markup:from_html"
FORMATS = {
    ".md": _PLAIN,
    ".markdown": _PLAIN,
    ".txt": _PLAIN,
    ".html": _HTML,
    ".htm": _HTML,
    ".docx": "melmastoon_adapters.files.markup:from_docx",
    ".pdf": "melmastoon_adapters.files.pdf:from_pdf",
}
"""Each function takes bytes, and gives the title that the file declares, if any, and the text."""
_TIMEOUT_S = 60


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(
            f"The file has {size / 1e6:.1f} MB, and the limit is {MAX_FILE_BYTES // 1_000_000} MB. Split it."
        )


class FileReaders:
    """A parser that crashes or hangs on a file takes only its worker process with it."""

    def __init__(self, workers: Workers) -> None:
        self._pool = workers.pool("documents")
        self._turn = asyncio.Lock()

    async def read(self, name: str, data: bytes) -> tuple[str, str]:
        path = PurePosixPath(name)
        if (function := FORMATS.get(path.suffix.lower())) is None:
            raise UnreadableFile(f"The file is of a kind that cannot be read. Save it as one of {', '.join(FORMATS)}.")
        check_size(len(data))
        if not data:
            raise UnreadableFile("The file is empty.")
        declared, text = await self._parse(function, data)
        if not any(map(str.isalnum, text)):
            raise UnreadableFile("The file holds no text. If it is a scan, run it through text recognition first.")
        if len(text) > MAX_TEXT_CHARS:
            raise TooLarge(f"The file holds over {MAX_TEXT_CHARS:,} characters of text. Split it.")
        title = title_of(text) or declared or path.stem.replace("_", " ")
        return " ".join(title.split())[:MAX_TITLE_CHARS], text

    async def _parse(self, function: str, data: bytes) -> Any:
        if function == _PLAIN:
            return await asyncio.to_thread(from_text, data)
        try:
            async with self._turn, asyncio.timeout(_TIMEOUT_S):
                return await self._pool.call(function, data)
        except TimeoutError:
            raise TooLarge(f"The file could not be read in {_TIMEOUT_S} seconds. Split it.") from None
        except AttemptFailed as error:
            raise UnreadableFile("The file is damaged: its reader crashed.") from error
