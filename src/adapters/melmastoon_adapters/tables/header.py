"""Finding the row of headings, under whatever title stands above it."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from melmastoon_adapters.tables.columns import Column, folded
from melmastoon_adapters.tables.files import MAX_COLUMNS, Grid, Line, grids_of
from melmastoon_core.errors import InvalidInput, Malformed

LINES_SEARCHED = 30


@attrs.frozen
class Header:
    grid: Grid
    line: int
    headings: list[str]
    places: dict[str, list[int]]
    missing: list[Column]
    read_past: list[Line]

    @property
    def fit(self) -> tuple[int, int, int]:
        return -len(self.missing), len(self.places), sum(map(bool, self.headings))


def find_header(path: Path, columns: Sequence[Column], sheet: str | None) -> Header:
    grids = grids_of(path)
    sheets = [grid.sheet for grid in grids if grid.sheet is not None]
    if sheet is not None and sheets:
        grids = [grid for grid in grids if folded(grid.sheet or "") == folded(sheet)]
        grids = [grid for grid in grids if grid.sheet == sheet] or grids
        if not grids:
            raise InvalidInput(f"{path} has no sheet '{sheet}'. Its sheets are: {', '.join(sheets)}.")
    headers = _best_of_each(grids, columns)
    if not headers:
        raise InvalidInput(f"{path} is empty.")
    best = max(headers, key=lambda header: header.fit)
    if best.missing or not best.places:
        wanted = "; ".join(" or ".join([each.name, *each.aliases[:4]]) for each in best.missing or columns)
        found = ", ".join(heading[:40] for heading in best.headings[:30] if heading)
        raise InvalidInput(f"{path} needs a column headed {wanted}. Line {best.line} has: {found}.")
    rivals = [header.grid.sheet or "" for header in headers if header.places and not header.missing]
    if sheets and len(rivals) > 1:
        raise InvalidInput(f"{path} has such a table on several sheets: {', '.join(rivals)}. Pick one with --sheet.")
    for places in best.places.values():
        if len(places) > 1:
            twice = " and ".join(f"'{best.headings[place]}'" for place in places[:2])
            raise InvalidInput(f"{path}, line {best.line}: {twice} head the same column. Rename or remove one.")
    return best


def _best_of_each(grids: list[Grid], columns: Sequence[Column]) -> list[Header]:
    names = [(column, [folded(name) for name in (column.name, *column.aliases)]) for column in columns]
    headers = []
    for grid in grids:
        top: list[Line] = []
        try:
            top.extend(itertools.islice(grid.lines, LINES_SEARCHED))
        except Malformed as fault:
            # The separator may just be wrong. If this grid is chosen after all, the fault comes back.
            grid = Grid(grid.sheet, _failing(fault))
        found = [_as_header(grid, top, index, names) for index in range(len(top))]
        if filled := [header for header in found if any(header.headings)]:
            headers.append(max(filled, key=lambda header: header.fit[:2] if header.places else header.fit))
    return headers


def _failing(fault: Malformed) -> Iterator[Line]:
    yield from ()
    raise fault


def _as_header(grid: Grid, top: list[Line], index: int, names: list[tuple[Column, list[str]]]) -> Header:
    line, cells = top[index]
    headings = [str(cell).strip() for cell in cells[:MAX_COLUMNS]]
    unclaimed: dict[str, list[int]] = {}
    for place, heading in enumerate(headings):
        unclaimed.setdefault(folded(heading[:200]), []).append(place)
    places = {}
    for column, spellings in names:
        if name := next((name for name in spellings if name in unclaimed), None):
            places[column.name] = unclaimed.pop(name)
    missing = [column for column, _ in names if column.required and column.name not in places]
    return Header(grid, line, headings, places, missing, top[index + 1 :])
