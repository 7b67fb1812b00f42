from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.demand_tables import history_of, read_bookings, read_history
from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.table_options import Dates, DecimalMark, Sheet
from melmastoon_adapters.tables import Reading
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

app = typer.Typer()


@app.command()
@blocking
async def forecast(
    history: Annotated[Path | None, typer.Argument(help="CSV or xlsx: date, occupied rooms.")] = None,
    bookings: Annotated[
        list[Path] | None,
        typer.Option(
            help="CSV or xlsx: arrival, nights or departure, booked on or lead time, canceled on. Repeatable."
        ),
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=366, help="How many days to forecast.")] = 28,
    capacity: Annotated[int | None, typer.Option(min=1, help="Rooms for sale.")] = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], help="The last known day. By default the history's last, or the latest booking's."
        ),
    ] = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    dates: Dates = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Forecast occupied rooms from past occupancy, from bookings, or from both."""
    reading = Reading(dates, decimal, sheet)
    booked = [booking for path in bookings or () for booking in read_bookings(path, reading)]
    if history is not None:
        known = [day for day in read_history(history, reading) if as_of is None or day["date"] <= str(as_of.date())]
        if not known:
            raise InvalidInput(f"{history} begins after --as-of.")
    elif booked:
        known = history_of(booked, as_of.date() if as_of else date.fromisoformat(max(b["bookedOn"] for b in booked)))
    else:
        raise typer.BadParameter("Give a table of occupied rooms, or --bookings.")
    inputs: JsonObject = {"history": known, "horizonDays": days, "bookings": booked}
    if capacity:
        inputs["capacity"] = capacity
    async with instance() as ai:
        result = await ai.complete("pricing.demand_forecast", inputs, tenant=tenant, subject="cli")
    if as_json or result.output is None:
        print_json(result)
        return
    rows = [
        [
            day["date"],
            f"{date.fromisoformat(day['date']):%a}",
            *(f"{day[name]:.0f}" for name in ("value", "low", "high")),
        ]
        for day in result.output["days"]
    ]
    print_table(["Date", "Day", "Rooms", "Low", "High"], rows)
    print(f"\n{result.output['explanation']}")
    for attempt in result.provenance.attempts:
        if attempt.model == "tabular" and attempt.error == "unavailable":
            print('For a better forecast, run in the project\'s folder: pip install ".[solvers]"')
