from collections import defaultdict
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.planning import STAFF_HEADINGS, TimeLimit, plan
from melmastoon.cli.running import AsJson, Tenant, blocking, print_json, print_table
from melmastoon.cli.table_options import Dates, DecimalMark, Sheet
from melmastoon_adapters.tables import Column, Reading, Row, read_table
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.capabilities.housekeeping_route_optimize.workday import DAY_MINUTES, minute_of
from melmastoon_core.capabilities.staff_shift_optimize.rota import horizon
from melmastoon_core.json_values import JsonObject

app = typer.Typer()

_SHIFT = ["shift", "shift name"]
_SHIFTS = [
    Column("id", aliases=[*_SHIFT, "name", "code"]),
    Column("start", "time", aliases=["from", "shift start"]),
    Column("end", "time", aliases=["to", "until", "shift end"]),
    Column("notFollowedBy", "list", required=False),
]
_STAFF = [
    Column("id", aliases=STAFF_HEADINGS),
    Column("canWork", "list", aliases=["shifts"], required=False),
    Column("minHours", "number", aliases=["minimum hours"], required=False),
    Column("maxHours", "number", aliases=["maximum hours"], required=False),
    Column("minConsecutive", "integer", aliases=["min days in a row"], required=False),
    Column("maxConsecutive", "integer", aliases=["max days in a row", "max consecutive days"], required=False),
    Column("minConsecutiveOff", "integer", aliases=["min days off in a row"], required=False),
    Column("maxWeekends", "integer", required=False),
    Column("daysOff", "list", of="date", aliases=["leave", "holidays", "unavailable"], required=False),
]
_DATE = Column("date", "date", aliases=["day"])
_COVER = [
    _DATE,
    Column("shiftId", aliases=_SHIFT, required=False),
    Column("required", "integer", aliases=["needed", "people", "staff", "headcount"], required=False),
    Column("underWeight", "number", required=False),
    Column("overWeight", "number", required=False),
]
_REQUESTS = [
    Column("staffId", aliases=STAFF_HEADINGS),
    _DATE,
    Column("shiftId", aliases=_SHIFT),
    Column("want", "flag", aliases=["wants", "wanted"]),
    Column("weight", "number", required=False),
]

Spelling = Callable[[str], str]


@app.command()
@blocking
async def shifts(
    cover: Annotated[
        Path, typer.Argument(help="CSV or xlsx: date, and a column for each shift or shift and required.")
    ],
    staff: Annotated[Path, typer.Option(help="CSV or xlsx: name, can work, min hours, max hours, days off.")],
    shifts: Annotated[Path, typer.Option(help="CSV or xlsx: shift, start, end.")],
    requests: Annotated[Path | None, typer.Option(help="CSV or xlsx: name, date, shift, want, weight.")] = None,
    min_rest_hours: Annotated[float, typer.Option(min=0, max=24, help="Between one shift and the next.")] = 11,
    weekend: Annotated[str, typer.Option(help="One day, or two in a row.")] = "Saturday,Sunday",
    time_limit_ms: TimeLimit = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    dates: Dates = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Draw up a roster, from the first date of the cover to the last."""
    reading = Reading(dates, decimal, sheet)
    kinds = read_table(shifts, _SHIFTS, reading)
    names = [row["id"] for row in kinds]
    caps = [Column(f"max {name}", "integer", aliases=[f"max {name}s"], required=False) for name in names]
    people = read_table(staff, [*_STAFF, *caps], reading)
    shift, person = _spelling(kinds), _spelling(people)
    needs = _cover(cover, names, reading)
    wishes = read_table(requests, _REQUESTS, reading) if requests else []
    first, last = (date.fromisoformat(pick(need["date"] for need in needs)) for pick in (min, max))
    inputs = {
        "startDate": first.isoformat(),
        "days": (last - first).days + 1,
        "shifts": [_shift(row, shift) for row in kinds],
        "staff": [_person(row, names, shift) for row in people],
        "cover": [{**row, "shiftId": shift(row["shiftId"])} for row in needs],
        "requests": [{**row, "staffId": person(row["staffId"]), "shiftId": shift(row["shiftId"])} for row in wishes],
        "weekend": [day.strip().capitalize() for day in weekend.split(",")],
        "minRestMinutes": round(min_rest_hours * 60),
        "timeLimitMs": time_limit_ms,
    }
    rows = {"shifts": kinds, "staff": people, "cover": needs, "requests": wishes}
    result = await plan("staff.shift_optimize", inputs, rows, tenant)
    if as_json or result.output is None:
        print_json(result)
    else:
        _print_roster(result.output, horizon(inputs), names)


def _spelling(rows: list[Row]) -> Spelling:
    """Another table may write a name in another case."""
    ids = {row["id"] for row in rows}
    folded = {row["id"].casefold(): row["id"] for row in rows}
    return lambda name: name if name in ids else folded.get(name.casefold(), name)


def _shift(row: Row, shift: Spelling) -> JsonObject:
    return {
        "id": row["id"],
        "start": row["start"],
        "minutes": (minute_of(row["end"]) - minute_of(row["start"])) % DAY_MINUTES or DAY_MINUTES,
        "notFollowedBy": [shift(name) for name in row.get("notFollowedBy", ())],
    }


def _person(row: Row, names: list[str], shift: Spelling) -> JsonObject:
    person = dict(row)
    person["maxShifts"] = {name: person.pop(f"max {name}") for name in names if f"max {name}" in row}
    person["canWork"] = [shift(name) for name in row.get("canWork", names)]
    for bound in ("min", "max"):
        if f"{bound}Hours" in row:
            person[f"{bound}Minutes"] = round(person.pop(f"{bound}Hours") * 60)
    return person


def _cover(path: Path, names: list[str], reading: Reading) -> list[Row]:
    """A row for each date and shift, from a table that has that or a column for each shift."""
    by_shift = [Column(f"{name} needed", "integer", aliases=[name], required=False) for name in names]
    rows = read_table(path, [*_COVER, *by_shift], reading)
    if any("shiftId" in row for row in rows):
        if partial := next((row for row in rows if not {"shiftId", "required"} <= row.keys()), None):
            raise partial.fault("it needs both a shift and the number of people required.")
        return rows
    needs = []
    for name, column in zip(names, by_shift, strict=True):
        if not any(column.name in row for row in rows):
            raise rows[0].fault(
                f"there is no number for {name}. Add a column headed {name}, with 0 if nobody is needed."
            )
    for row in rows:
        for name, column in zip(names, by_shift, strict=True):
            need = Row(row.source, row.line)
            need.update({key: row[key] for key in ("date", "underWeight", "overWeight") if key in row})
            need.update(shiftId=name, required=row.get(column.name, 0))
            needs.append(need)
    return needs


def _print_roster(output: JsonObject, days: list[date], names: list[str]) -> None:
    cells = defaultdict(list)
    for each in output["assignments"]:
        cells[each["date"], each["shiftId"]].append(each["staffId"])
    for each in output["unmetCover"]:
        cells[each["date"], each["shiftId"]].append(f"({each['missing']} short)")
    table = [[f"{day:%a} {day}", *(", ".join(cells[day.isoformat(), name]) for name in names)] for day in days]
    print_table(["Date", *names], table)
    if unmet := output["unmetRequests"]:
        print()
        asked = [[r["staffId"], r["date"], r["shiftId"] if r["want"] else f"not {r['shiftId']}"] for r in unmet]
        print_table(["Not granted", "Date", "Asked for"], asked)
    short = sum(each["missing"] for each in output["unmetCover"])
    print(f"\nPlaces unfilled: {short}. Requests not granted: {len(unmet)}. Penalty: {output['penalty']:g}.")
