"""The files that a user means by some paths, and the names that their documents get."""

import asyncio
import functools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from melmastoon_adapters.files.reader import FORMATS, check_size
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.add_files import File
from melmastoon_core.knowledge.errors import UnreadableFile


def files_at(paths: Sequence[Path], prefix: str | None = None) -> list[File]:
    """A file has its own name, and one in a folder has `folder/path/name`. `prefix` stands in for the folder."""
    depths: dict[Path, int] = {}
    for given in (Path(os.path.abspath(each.expanduser())) for each in paths):  # noqa: PTH100 (links keep their names)
        for path in _documents_in(given) if given.is_dir() else [given]:
            within = len(path.parts) - len(given.parts)
            depths.setdefault(path, within + (prefix is None or not within))

    def name(path: Path) -> str:
        return "/".join([*filter(None, [(prefix or "").strip("/")]), *path.parts[1:][-depths[path] :]])

    # en/faq.md and fr/faq.md both get their folder's name.
    while True:
        counts = Counter(map(name, depths))
        if not (alike := [path for path in depths if counts[name(path)] > 1 and depths[path] < len(path.parts)]):
            return [File(name(path), str(path), functools.partial(asyncio.to_thread, _read, path)) for path in depths]
        for path in alike:
            depths[path] += 1


def _documents_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        # Passing over it would make a mirror delete its documents.
        raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        # Word keeps a lock file, ~$name.docx, beside an open document.
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from (path for path in paths if path.suffix.lower() in FORMATS)


def _read(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        if not path.is_file():
            raise UnreadableFile("It is not an ordinary file.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFile(f"The file cannot be read: {error.strerror}.") from None
