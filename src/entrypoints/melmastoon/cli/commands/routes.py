from pathlib import Path
from typing import Annotated, Literal

import typer

from melmastoon.cli.planning import STAFF_HEADINGS, TimeLimit, plan
from melmastoon.cli.running import AsJson, Tenant, blocking, print_json, print_table
from melmastoon.cli.table_options import DecimalMark, Sheet
from melmastoon_adapters.tables import Column, Reading, Row, read_table
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.capabilities.housekeeping_route_optimize.workday import DAY_MINUTES, clock_of, minute_of
from melmastoon_core.json_values import JsonObject

app = typer.Typer()

_ROOMS = [
    Column("room", aliases=["room number", "room no", "location", "number"]),
    Column("minutes", "integer", aliases=["cleaning minutes", "cleaning time", "duration", "mins"]),
    Column("floor", "integer", required=False),
    Column("earliest", "time", aliases=["from", "not before", "check out", "free from"], required=False),
    Column("latestStart", "time", aliases=["start by"], required=False),
    Column("readyBy", "time", aliases=["due", "deadline", "check in", "finish by"], required=False),
    Column("load", "number", aliases=["linen"], required=False),
    Column("priority", aliases=["vip", "rush"], required=False),
]
_STAFF = [
    Column("id", aliases=STAFF_HEADINGS),
    Column("shiftStart", "time", aliases=["start", "from"]),
    Column("shiftEnd", "time", aliases=["end", "to", "until"]),
    Column("base", required=False),
    Column("capacity", "number", aliases=["cart", "cart capacity"], required=False),
    Column("restockMinutes", "integer", aliases=["restock"], required=False),
    Column("break", "list", of="time", aliases=["breaks", "break start", "lunch"], required=False),
    Column("breakMinutes", "integer", aliases=["break length"], required=False),
]
_PRIORITIES = {
    **dict.fromkeys(["", "-", "no", "n", "false", "normal", "low"], 0),
    **dict.fromkeys(["yes", "y", "x", "true", "high", "vip", "rush"], 1),
    **{spelling: level for level in range(4) for spelling in (f"{level}", f"{level}.0")},
}
_BASE = "Housekeeping"
_BREAK_MINUTES = 30


@app.command()
@blocking
async def routes(
    rooms: Annotated[Path, typer.Argument(help="CSV or xlsx: room, minutes, earliest, ready by, load, priority.")],
    staff: Annotated[Path, typer.Option(help="CSV or xlsx: name, start, end, base, capacity, break.")],
    objective: Annotated[
        Literal["balanced", "travel"], typer.Option(help="Even workloads, or the least walking alone.")
    ] = "balanced",
    time_limit_ms: TimeLimit = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Plan who cleans which rooms, and in what order."""
    reading = Reading(decimal=decimal, sheet=sheet)
    rows = {"tasks": read_table(rooms, _ROOMS, reading), "staff": read_table(staff, _STAFF, reading)}
    for row in rows["tasks"]:
        # A spreadsheet's 305.0 is room 305, not door 0 on floor 305.
        row["room"] = row["room"].removesuffix(".0")
    people = [_attendant(row) for row in rows["staff"]]
    first, last = min(each["shiftStart"] for each in people), max(each["shiftEnd"] for each in people)
    inputs = {
        "staff": people,
        "tasks": [_task(row, first, last) for row in rows["tasks"]],
        "building": {"floors": {row["room"]: row["floor"] for row in rows["tasks"] if "floor" in row}},
        "objective": objective,
        "timeLimitMs": time_limit_ms,
    }
    result = await plan("housekeeping.route_optimize", inputs, rows, tenant)
    if as_json or result.output is None:
        print_json(result)
    else:
        _print_plan(result.output, people, {row["room"]: row["minutes"] for row in rows["tasks"]})


def _attendant(row: Row) -> JsonObject:
    start = minute_of(row["shiftStart"])

    def in_shift(time: str) -> float:
        return start + (minute_of(time) - start) % DAY_MINUTES

    breaks = [
        {"start": in_shift(at), "minutes": row.get("breakMinutes", _BREAK_MINUTES)} for at in row.get("break", ())
    ]
    return {
        **{name: row[name] for name in ("id", "capacity", "restockMinutes") if name in row},
        "base": row.get("base", _BASE),
        "shiftStart": start,
        "shiftEnd": in_shift(row["shiftEnd"]),
        "breaks": breaks,
    }


def _task(row: Row, first: float, last: float) -> JsonObject:
    def in_day(name: str) -> float:
        """A time before every shift means the next morning, if it is nearer to the end of a night shift."""
        minute = minute_of(row[name])
        is_tomorrow = minute < first and last > DAY_MINUTES and minute + DAY_MINUTES - last < first - minute
        return minute + DAY_MINUTES * is_tomorrow

    priority = _PRIORITIES.get(row.get("priority", "").casefold())
    if priority is None:
        raise row.fault(f"the priority is '{row['priority']}'. Write yes, no, or 0 to 3 with 3 the most urgent.")
    task = {"id": row["room"], "location": row["room"], "minutes": row["minutes"], "load": row.get("load", 0)}
    task |= {name: in_day(name) for name in ("earliest", "latestStart") if name in row}
    if "readyBy" in row:
        latest = in_day("readyBy") - row["minutes"]
        if latest < task.get("earliest", 0):
            raise row.fault(f"{row['minutes']} minutes do not fit before {row['readyBy']}.")
        task["latestStart"] = min(latest, task.get("latestStart", latest))
    return {**task, "priority": priority}


def _print_plan(output: JsonObject, people: list[JsonObject], minutes: dict[str, int]) -> None:
    def clock(minute: float) -> str:
        return clock_of(round(minute) % DAY_MINUTES)

    breaks = {person["id"]: person["breaks"] for person in people}
    table = []
    for route in output["routes"]:
        steps = [(pause["start"], pause["minutes"], "Break", "") for pause in breaks[route["staffId"]]]
        for stop in route["stops"]:
            note = "Restock first" if stop.get("restockBefore") else ""
            steps.append((stop["start"], minutes[stop["taskId"]], stop["taskId"], note))
        table += [[route["staffId"], clock(at), clock(at + length), *rest] for at, length, *rest in sorted(steps)]
    print_table(["Staff", "From", "To", "Room", "Note"], table)
    print()
    print_table(
        ["Staff", "Rooms", "Work minutes", "Walking minutes"],
        [[r["staffId"], len(r["stops"]), round(r["workMinutes"]), round(r["travelMinutes"])] for r in output["routes"]],
    )
    if output["unassigned"]:
        print()
        print_table(["Left out", "Why"], [[each["taskId"], each["reason"]] for each in output["unassigned"]])
    if "explanation" in output:
        print(f"\n{output['explanation']}")
