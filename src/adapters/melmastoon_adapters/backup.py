"""The embedded store and its key as one ZIP file."""

import contextlib
import os
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from melmastoon_adapters.keys import SECRET_FILE
from melmastoon_adapters.sql.sqlite import FILE_NAME, OPEN_LOCK
from melmastoon_core.errors import Conflict, InvalidInput, NotFound

_JOURNALS = (f"{FILE_NAME}-wal", f"{FILE_NAME}-shm")


def write_backup(folder: Path, target: Path, *, with_key: bool) -> None:
    """One moment's state, taken while others write. The file appears whole or not at all."""
    if not (folder / FILE_NAME).is_file():
        raise NotFound(f"There is no store in {folder}. Set MELMASTOON_DATA_DIR.")
    if target.exists():
        raise Conflict(f"{target} exists already. Name a new file.")
    try:
        with _scratch(target.parent) as scratch:
            with _connected(folder / FILE_NAME) as store, _connected(scratch / FILE_NAME) as copy:
                store.backup(copy)
            (packed := scratch / "backup.zip").touch(0o600)
            (scratch / FILE_NAME).chmod(0o600)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(scratch / FILE_NAME, FILE_NAME)
                if with_key:
                    archive.write(folder / SECRET_FILE, SECRET_FILE)
            _move(packed, target)
    except (OSError, sqlite3.DatabaseError) as error:
        raise InvalidInput(f"The backup {target} cannot be written: {error}.") from None


@contextlib.contextmanager
def unpacked(backup: Path, folder: Path) -> Iterator[Path]:
    """A data folder inside `folder`, with a store whose pages are sound."""
    with _scratch(folder) as scratch:
        try:
            with zipfile.ZipFile(backup) as archive:
                for name in {FILE_NAME} | ({SECRET_FILE} & {*archive.namelist()}):
                    Path(archive.extract(name, scratch)).chmod(0o600)
            with _connected(scratch / FILE_NAME) as store:
                [(verdict,)] = store.execute("PRAGMA integrity_check(1)")
                store.execute("SELECT 1 FROM provenances LIMIT 1").fetchall()
        except (OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error, sqlite3.DatabaseError) as error:
            verdict = str(error)
        if verdict != "ok":
            raise InvalidInput(f"{backup} is no whole backup, so nothing was restored: {verdict}")
        yield scratch


def refuse_unless_free(folder: Path, *, replace: bool) -> None:
    if not (folder / FILE_NAME).exists():
        return
    try:
        # In WAL mode every open connection holds a shared lock, even an idle one.
        with _connected(folder / FILE_NAME, timeout=0) as store:
            store.execute("PRAGMA locking_mode = EXCLUSIVE")
            store.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        # Any other error means a damaged store, which is what a restore is for.
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise Conflict(f"The store in {folder} is in use. Stop every process that has it open.") from None
    if not replace:
        raise Conflict(f"{folder} holds a store already. Use --replace to overwrite it, or another data folder.")


def put_in_place(checked: Path, folder: Path, *, replace: bool) -> None:
    """Under the lock that opening takes, so that no server starts halfway."""
    with FileLock(folder / OPEN_LOCK, mode=0o600):
        refuse_unless_free(folder, replace=replace)
        for name in _JOURNALS:
            (folder / name).unlink(missing_ok=True)
        for name in (SECRET_FILE, FILE_NAME):
            if (checked / name).exists():
                _move(checked / name, folder / name)


@contextlib.contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Its owner's alone, and on the same disk, so that moving out of it is atomic."""
    with tempfile.TemporaryDirectory(prefix=".melmastoon-", dir=parent) as name:
        yield Path(name)


def _connected(path: Path, timeout: float = 30) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(path, timeout=timeout, isolation_level=None))


def _move(source: Path, target: Path) -> None:
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    source.replace(target)
