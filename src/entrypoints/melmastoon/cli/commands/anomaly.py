import contextlib
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.event_tables import COLUMNS, LABEL, inputs_of
from melmastoon.cli.row_requests import UNLIMITED, complete_rows, held_note, read_noting_unused
from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.table_options import Dates, DecimalMark, Sheet
from melmastoon_adapters.tables import Column, Reading, read_table
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.capabilities.anomaly_detect.features import features_of
from melmastoon_core.capabilities.anomaly_detect.signs import SIGNS
from melmastoon_core.capabilities.anomaly_detect.tenant_models import AnomalyModel, LabelledRow
from melmastoon_core.errors import NotFound

app = typer.Typer(name="anomaly", help="Screen payments and logins.", no_args_is_help=True)

Kind = Annotated[str, typer.Argument(help="The kind of event, such as payment or login.")]
Ignored = Annotated[list[str] | None, typer.Option("--ignore", help="A column to leave out. Repeatable.")]


@app.command()
@blocking
async def score(
    kind: Kind,
    events: Annotated[Path, typer.Argument(help="CSV or xlsx: timestamp, account, amount and so on, or features.")],
    ignore: Ignored = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    dates: Dates = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Score each row. The table shows the most suspicious first; JSON keeps the file's order."""
    async with instance(**UNLIMITED) as ai:
        features = [*(sign.feature for sign in SIGNS), "usualAmount"]
        with contextlib.suppress(NotFound):
            features += (await ai.anomaly_models.get(kind, tenant=tenant)).features
        wanted = [Column(name, "number", required=False) for name in features]
        rows = read_noting_unused(events, [*_left_out(ignore), *COLUMNS, *wanted], Reading(dates, decimal, sheet))
        results = await complete_rows(ai, "anomaly.detect", rows, inputs_of(rows, kind, ignore or ()), tenant)
    if as_json:
        print_json(results)
        return
    table = []
    for row, result in sorted(
        zip(rows, results, strict=True), key=lambda pair: -(pair[1].output or {}).get("score", 1)
    ):
        if (output := result.output) is None:
            shown = [None, None, held_note(result)]
        else:
            shown = [f"{output['score']:.3f}", "yes" if output["anomalous"] else "no", " ".join(output["reasons"])]
        table.append([row.get("id", f"line {row.line}"), row.get("account"), *shown])
    print_table(["Event", "Account", "Score", "Anomalous", "Why"], table)


@app.command()
@blocking
async def fit(
    kind: Kind,
    events: Annotated[Path, typer.Argument(help="As for `score`, with a yes or no column headed anomalous or fraud.")],
    ignore: Ignored = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
    dates: Dates = None,
    decimal: DecimalMark = None,
    sheet: Sheet = None,
) -> None:
    """Fit the tenant's model on labelled rows. Every other column is a feature, and must hold numbers."""
    rows = read_table(events, [*_left_out(ignore), LABEL, *COLUMNS], Reading(dates, decimal, sheet), others="number")
    inputs = inputs_of(rows, kind, ignore or ())
    labelled = [LabelledRow(features_of(each), row[LABEL.name]) for row, each in zip(rows, inputs, strict=True)]
    async with instance() as ai:
        _print_model(await ai.anomaly_models.fit(kind, labelled, tenant=tenant), as_json)


@app.command()
@blocking
async def show(kind: Kind, tenant: Tenant = DEMO_TENANT, as_json: AsJson = False) -> None:
    """Show what the tenant's model was fitted on, and how well it did."""
    async with instance() as ai:
        _print_model(await ai.anomaly_models.get(kind, tenant=tenant), as_json)


@app.command()
@blocking
async def remove(kind: Kind, tenant: Tenant = DEMO_TENANT) -> None:
    """Remove the tenant's model, so that the rules take over."""
    async with instance() as ai:
        await ai.anomaly_models.remove(kind, tenant=tenant)
    print(f"The model for {kind} is removed.")


def _left_out(headings: list[str] | None) -> list[Column]:
    return [Column(heading, required=False) for heading in headings or ()]


def _print_model(model: AnomalyModel, as_json: bool) -> None:
    if as_json:
        print_json(model)
        return
    print(f"Fitted on {model.rows} rows, {model.anomalous_rows} of them anomalous.")
    print(f"Features: {', '.join(model.features)}")
    print(f"On rows that it had not seen: AUC {model.roc_auc:.3f}, average precision {model.average_precision:.3f}.")
