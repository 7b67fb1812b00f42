from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.row_requests import UNLIMITED, complete_rows, held_note, mention_held, read_noting_unused
from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.table_options import Dates, DecimalMark, Sheet
from melmastoon_adapters.tables import Column, Reading, read_table
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.capabilities.upsell_recommend.popular import DEFAULT_LIMIT, same
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

app = typer.Typer()

_SEGMENT = Column("segment", aliases=["market segment", "market", "guest type", "customer type"], required=False)
_EXTRAS = ["extras", "add ons", "upsells"]
_BOOKINGS = [
    Column("id", aliases=["booking", "booking id", "reservation", "reservation id", "confirmation", "reference"]),
    _SEGMENT,
    Column("nights", "integer", aliases=["length of stay", "los"], required=False),
    Column("adults", "integer", required=False),
    Column("children", "integer", required=False),
    Column("roomType", required=False),
    Column("booked", "list", aliases=["already booked", *_EXTRAS], required=False),
]
_OFFERS = [
    Column("id", aliases=["offer", "offer id", "code", "extra", "name"]),
    Column("name", aliases=["title"], required=False),
    Column("price", "money", required=False),
    Column("available", "flag", aliases=["in stock"], required=False),
    Column("minNights", "integer", aliases=["minimum nights"], required=False),
]
_HISTORY = [
    _SEGMENT,
    Column("taken", "list", aliases=[*_EXTRAS, "bought", "purchased"], required=False),
    Column("count", "integer", aliases=["bookings"], required=False),
]


@app.command()
@blocking
async def upsell(
    bookings: Annotated[Path, typer.Argument(help="CSV or xlsx: booking, segment, nights, extras already booked.")],
    offers: Annotated[Path, typer.Option(help="CSV or xlsx: offer, name, price, available.")],
    history: Annotated[Path | None, typer.Option(help="CSV or xlsx of past bookings: segment, extras.")] = None,
    currency: Annotated[str | None, typer.Option(help="Of the offers' prices, such as USD.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=20, help="The most offers for one booking.")] = DEFAULT_LIMIT,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    dates: Dates = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Pick the extras to offer with each booking. A tenant's lists are held until three have been approved."""
    reading = Reading(dates, decimal, sheet)
    rows = read_noting_unused(bookings, _BOOKINGS, reading)
    listed = [dict(row) for row in read_noting_unused(offers, _OFFERS, reading)]
    # People write an extra's name as often as its code.
    ids = {same(offer[field]): offer["id"] for field in ("name", "id") for offer in listed if field in offer}
    shared: JsonObject = {
        "offers": listed,
        "limit": limit,
        "history": _history(history, reading, ids) if history else [],
    }
    if currency:
        shared["currency"] = currency.upper()
    elif any("price" in offer for offer in listed):
        raise InvalidInput(f"{offers} has prices. Name their currency with --currency.")
    inputs = [
        {**shared, "booking": {**row, "booked": [ids.get(same(name), name) for name in row.get("booked", ())]}}
        for row in rows
    ]
    async with instance(**UNLIMITED) as ai:
        results = await complete_rows(ai, "upsell.recommend", rows, inputs, tenant)
    if as_json:
        print_json(results)
        return
    table = []
    for row, result in zip(rows, results, strict=True):
        chosen = result.output["offers"] if result.output else []
        table += [[row["id"], offer["name"], offer.get("price"), offer["reason"]] for offer in chosen]
        if not chosen:
            table.append([row["id"], None, None, "Nothing is left to offer." if result.output else held_note(result)])
    print_table(["Booking", "Offer", "Price", "Why"], table)
    mention_held(results)


def _history(path: Path, reading: Reading, ids: dict[str, str]) -> list[JsonObject]:
    """Like bookings are counted together, since the history goes with every request."""
    kinds: Counter[tuple[str | None, frozenset[str]]] = Counter()
    for row in read_table(path, _HISTORY, reading):
        if row.get("count", 1) < 0:
            raise row.fault("the count is below 0.")
        taken = frozenset(ids[name] for name in map(same, row.get("taken", ())) if name in ids)
        kinds[row.get("segment"), taken] += row.get("count", 1)
    if not any(taken for _, taken in kinds):
        raise InvalidInput(f"{path} needs a column headed extras that names some of the offers.")
    return [
        {"taken": sorted(taken), "count": count} | ({"segment": segment} if segment else {})
        for (segment, taken), count in (+kinds).items()
    ]
