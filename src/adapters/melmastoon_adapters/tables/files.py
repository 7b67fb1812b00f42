"""A file as grids of cells: one for each sheet of a workbook, or for each separator that a text might use."""

import csv
import io
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from melmastoon_core.errors import InvalidInput, Malformed, TooLarge

MAX_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 8 * MAX_BYTES
MAX_COLUMNS = 500

Line = tuple[int, list[Any]]


@attrs.frozen
class Grid:
    sheet: str | None
    lines: Iterator[Line]


def grids_of(path: Path) -> list[Grid]:
    data = _bytes_of(path)
    if data.startswith(b"PK\x03\x04"):
        return _sheets(path, data)
    if path.suffix.lower() == ".xls" and data.startswith(b"\xd0\xcf"):
        raise Malformed(f"{path} is in the old Excel format. Save it as .xlsx or CSV.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Malformed(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from None
    return [Grid(None, _text_lines(path, text, separator)) for separator in ",;\t|"]


def _bytes_of(path: Path) -> bytes:
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if str(path) == "-" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{path} is over {MAX_BYTES // 2**20} MB. Leave out old rows or unused columns.")
    return data


def _text_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            # An unclosed quote would swallow every later row into one cell.
            if reader.line_num > start and "\n" in cells[-1] and _ends_inside_quotes(text, lines.tell()):
                raise Malformed(f'{path}, line {start}: a quote (") is never closed. Close it or remove it.')
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise Malformed(f'{path}, line {start}: {error}. Look for a quote (") that is never closed.') from None


def _ends_inside_quotes(text: str, position: int) -> bool:
    return position == len(text) and not text.rstrip().endswith('"')


def _sheets(path: Path, data: bytes) -> list[Grid]:
    import openpyxl

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise TooLarge(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB. Save the one sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except _WORKBOOK_FAULTS:
        raise _not_a_workbook(path) from None
    return [Grid(sheet.title, _sheet_lines(path, sheet)) for sheet in book.worksheets]


# openpyxl has no error of its own. Both XML parsers' errors are SyntaxErrors.
_WORKBOOK_FAULTS = (zipfile.BadZipFile, KeyError, IndexError, ValueError, TypeError, OSError, SyntaxError)


def _not_a_workbook(path: Path) -> Malformed:
    return Malformed(f"{path} cannot be read as a workbook. Save it again as .xlsx or CSV.")


def _sheet_lines(path: Path, sheet: Any) -> Iterator[Line]:
    # Some writers store a wrong size, which would cut rows off.
    sheet.reset_dimensions()
    try:
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, ["" if cell is None else cell for cell in cells[:MAX_COLUMNS]]
    except _WORKBOOK_FAULTS:
        raise _not_a_workbook(path) from None
