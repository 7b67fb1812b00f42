"""From the lines under a header to rows of values."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from melmastoon_adapters.tables.columns import Column, Kind, Reading, Row, Rows
from melmastoon_adapters.tables.files import Line
from melmastoon_adapters.tables.header import Header, find_header
from melmastoon_adapters.tables.spellings import KINDS, SURE, Meanings
from melmastoon_core.errors import InvalidInput, TooLarge

MAX_ROWS = 500_000

_NO_VALUE = frozenset(["", "-", "–", "—", "n/a", "na", "null", "none", "nan"])
_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum):?", re.IGNORECASE)
# The commas of `Jan 5, 2024` and `99,50` part nothing.
_PARTING_COMMA = {"date": r",(?!\s*\d{4}\s*(?:[,;|\n]|$))", "number": ", ", "money": ", "}
_UNCLEAR_COMMA = re.compile(r"[^;|\n ]*\d,\d[^;|\n ]*")
_MARKS = {"point", "comma"}
_OPTIONS = {"day-first": "--dates", "month-first": "--dates", "point": "--decimal", "comma": "--decimal"}


def read_table(
    path: Path, columns: Sequence[Column], reading: Reading | None = None, *, others: Kind | None = None
) -> Rows:
    """At least one row. `-` is standard input. Other columns are left out, or read as `others` under their headings."""
    reading = reading or Reading()
    header = find_header(path, columns, reading.sheet)
    placed = [(column, header.places[column.name][0]) for column in columns if column.name in header.places]
    if others:
        placed += _other_columns(path, header, others)
    lines = _data_lines(path, header)
    rows = Rows(Row(str(path), line) for line, _ in lines)
    used = {at for _, at in placed}
    rows.unused = [heading for at, heading in enumerate(header.headings) if heading and at not in used]
    read = [_Cells.read(column, header.headings[at], rows, [cells[at] for _, cells in lines]) for column, at in placed]
    shown = set[str]().union(*(cells.shown for cells in read))
    for cells in read:
        cells.fill(rows, {reading.dates or "", reading.decimal or ""}, shown)
    return rows


def _other_columns(path: Path, header: Header, kind: Kind) -> Iterator[tuple[Column, int]]:
    claimed = {places[0] for places in header.places.values()}
    for place, heading in enumerate(header.headings):
        if heading and place not in claimed:
            if header.headings.count(heading) > 1:
                raise InvalidInput(f"{path}, line {header.line}: two columns are headed '{heading}'. Rename one.")
            yield Column(heading, kind, required=False), place


def _data_lines(path: Path, header: Header) -> list[Line]:
    width = len(header.headings)
    lines = []
    for line, raw in itertools.chain(header.read_past, header.grid.lines):
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in raw]
        filled = len(cells) - cells.count("")
        if not filled or cells[:width] == header.headings or (filled == 1 and cells[0] == "```"):
            continue
        if header.grid.sheet is None and any(cells[width:]):
            raise Row(str(path), line).fault(
                f"it has {len(cells)} cells under {width} headings. Put quotes around a value that holds the separator."
            )
        lines.append((line, cells + [""] * (width - len(cells))))
        if len(lines) > MAX_ROWS:
            raise TooLarge(f"{path} has over {MAX_ROWS:,} rows. Leave out the oldest.")
    if lines and _TOTAL.fullmatch(str(next(cell for cell in lines[-1][1] if cell != ""))):
        lines.pop()
    if not lines:
        raise InvalidInput(f"{path} has no rows under the headings on line {header.line}.")
    return lines


@attrs.frozen
class _Cells:
    """One column. A cell is a tuple of items, which only a list has several of; each spelling is read once."""

    column: Column
    heading: str
    cells: list[tuple[Any, ...]]
    meanings: dict[Any, Meanings]

    @classmethod
    def read(cls, column: Column, heading: str, rows: list[Row], raw: list[Any]) -> "_Cells":
        meanings_of, wanted = KINDS[column.value_kind]
        items = {cell: _items(column, cell) for cell in set(raw)}
        cells = [items[cell] for cell in raw]
        meanings: dict[Any, Meanings] = {}
        for row, typed, cell in zip(rows, raw, cells, strict=True):
            if not cell and column.required:
                raise row.fault(f"'{heading}' has no value. Fill it in with {wanted}, or remove the row.")
            if column.kind == "list" and column.of in ("number", "money") and _UNCLEAR_COMMA.fullmatch(str(typed)):
                raise row.fault(f"'{heading}' holds '{typed}', which may be one number or several. End each with ;")
            for item in cell:
                if item not in meanings:
                    meanings[item] = meanings_of(item)
                    if not meanings[item]:
                        raise row.fault(f"'{heading}' holds '{str(item)[:60]}'. Write {wanted}.")
        return cls(column, heading, cells, meanings)

    @property
    def shown(self) -> set[str]:
        """The conventions that some value proves, as 31/01/2024 proves that the day comes first."""
        if self.column.value_kind == "integer":
            return set()
        return {name for found in self.meanings.values() if len(found) == 1 for name in found} - {SURE}

    def fill(self, rows: list[Row], chosen: set[str], shown_in_file: set[str]) -> None:
        clues = (chosen, self.shown or shown_in_file)
        values: dict[Any, Any] = {}
        for row, cell in zip(rows, self.cells, strict=True):
            for item in cell:
                if item not in values:
                    values[item] = self._settle(row, item, clues)
            if cell:
                row[self.column.name] = (
                    [values[item] for item in cell] if self.column.kind == "list" else values[cell[0]]
                )

    def _settle(self, row: Row, item: Any, clues: tuple[set[str], set[str]]) -> Any:
        found = self.meanings[item]
        if len(found) == 1:
            # 1.200 is a whole number only if the point marks thousands.
            marks = (clues[0] & _MARKS) or (clues[1] & _MARKS)
            if self.column.value_kind == "integer" and marks and not found.keys() & {SURE, *marks}:
                raise row.fault(
                    f"'{self.heading}' holds '{item}', which is no whole number with this file's decimal mark."
                )
            return next(iter(found.values()))
        for conventions in clues:
            if len(fitting := conventions & found.keys()) == 1:
                return found[fitting.pop()]
        either = " or ".join(f"{value} ({_OPTIONS[name]} {name})" for name, value in found.items())
        raise row.fault(f"'{self.heading}' holds '{item}', which may be {either}. Say which, with that option.")


def _items(column: Column, cell: Any) -> tuple[Any, ...]:
    if not isinstance(cell, str):
        return (cell,)
    # As text, NA may be Namibia or a person's initials.
    if cell == "" or (column.kind != "text" and cell.casefold() in _NO_VALUE):
        return ()
    if column.kind != "list":
        return (cell,)
    comma = _PARTING_COMMA.get(column.of, ",")
    return tuple(item.strip() for item in re.split(rf"[;|\n]|{comma}", cell) if item.strip())
