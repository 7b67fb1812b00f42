from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.row_requests import UNLIMITED, complete_rows, held_note, mention_held, read_noting_unused
from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.table_options import Dates, DecimalMark, Sheet
from melmastoon_adapters.tables import Column, Reading, Row
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.json_values import JsonObject

app = typer.Typer()

# These have the names of the capability's inputs.
_AS_GIVEN = [
    Column("bar", "money", aliases=["best available rate", "base rate", "rate", "price"]),
    Column("date", "date", aliases=["stay date", "night"], required=False),
    Column("roomType", aliases=["room", "category"], required=False),
    Column(
        "floor",
        "money",
        aliases=["min", "minimum", "min rate", "min price", "minimum rate", "minimum price"],
        required=False,
    ),
    Column(
        "ceiling",
        "money",
        aliases=["max", "maximum", "max rate", "max price", "maximum rate", "maximum price"],
        required=False,
    ),
    Column("occupancy", "number", aliases=["occ", "occupancy rate", "on the books", "otb"], required=False),
    Column("usualOccupancy", "number", aliases=["usual", "expected occupancy"], required=False),
    Column("pace", "number", aliases=["booking pace"], required=False),
    Column("leadDays", "integer", aliases=["lead time", "days out", "days ahead"], required=False),
]
_COMPETITORS = [
    Column(
        f"competitor {number}".strip(), "money", aliases=[f"comp {number}", f"competitor rate {number}"], required=False
    )
    for number in ("", *range(1, 11))
]
_COLUMNS = [
    *_AS_GIVEN,
    *_COMPETITORS,
    Column("competitors", "list", of="money", aliases=["competitor rates"], required=False),
    Column("currency", required=False),
    Column("event", aliases=["events"], required=False),
    Column("impact", aliases=["event impact"], required=False),
]
# Past these, a figure can only be a percentage.
_HIGHEST_SHARE = {"occupancy": 1.5, "usualOccupancy": 1.5, "pace": 20}


@app.command()
@blocking
async def price(
    rates: Annotated[Path, typer.Argument(help="CSV or xlsx, a row for each night: BAR and any signs of demand.")],
    currency: Annotated[str | None, typer.Option(help="Such as USD, for rows that name none.")] = None,
    step: Annotated[str | None, typer.Option(help="Move from BAR by multiples of this amount.")] = None,
    as_of: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The day to count lead times from. Today by default.")
    ] = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    dates: Dates = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Suggest a price for each row. One that is more than 5% from BAR is held for review."""
    rows = read_noting_unused(rates, _COLUMNS, Reading(dates, decimal, sheet))
    for name, highest in _HIGHEST_SHARE.items():
        _percentages_to_shares([row for row in rows if row.get(name)], name, highest)
    today = (as_of or datetime.now(UTC).astimezone()).date()
    inputs = [_inputs(row, currency, today) | ({"step": step} if step else {}) for row in rows]
    async with instance(**UNLIMITED) as ai:
        results = await complete_rows(ai, "pricing.suggest", rows, inputs, tenant)
    if as_json:
        print_json(results)
        return
    table = []
    for row, result in zip(rows, results, strict=True):
        if (output := result.output) is None:
            shown = [row["bar"], None, None, held_note(result)]
        else:
            shown = [output["bar"], output["price"], f"{output['changePercent']:+.1f}%", " ".join(output["reasons"])]
        table.append([row.get("date"), row.get("roomType"), *shown])
    print_table(["Date", "Room", "BAR", "Price", "Change", "Why"], table)
    mention_held(results)


def _percentages_to_shares(rows: list[Row], name: str, highest: float) -> None:
    if percent := next((row for row in rows if row[name] > highest), None):
        for row in rows:
            if row[name] < 1 or (name == "pace" and row[name] <= 5):
                other = f"{percent[name]:g} on line {percent.line}"
                raise row.fault(f"{name} is {row[name]:g} here but {other}. Write each with a % sign.")
        for row in rows:
            row[name] /= 100


def _inputs(row: Row, currency: str | None, today: date) -> JsonObject:
    if not (code := row.get("currency", currency)):
        raise row.fault("there is no currency. Add a column for it, or give --currency.")
    inputs = {column.name: row[column.name] for column in _AS_GIVEN if column.name in row}
    inputs["currency"] = code.upper()
    if "date" in row and "leadDays" not in row:
        inputs["leadDays"] = (date.fromisoformat(row["date"]) - today).days
        if inputs["leadDays"] < 0:
            raise row.fault(f"{row['date']} is past. Remove the row, or give --as-of.")
    inputs["competitorRates"] = row.get("competitors", []) + [row[c.name] for c in _COMPETITORS if c.name in row]
    if row.get("event", "-").casefold() not in ("-", "–", "no", "none", "n/a"):
        inputs["events"] = [{"name": row["event"], "impact": row.get("impact", "medium").lower()}]
    return inputs
