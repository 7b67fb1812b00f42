from datetime import datetime
from typing import Annotated

import typer

from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon_core.access import DEMO_TENANT

app = typer.Typer()


@app.command()
@blocking
async def budget(
    monthly_usd: Annotated[float | None, typer.Argument(help="The new budget.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Spend without a limit.")] = False,
    tenant: Tenant = DEMO_TENANT,
) -> None:
    """Show or set a tenant's monthly budget, in US dollars."""
    if remove and monthly_usd is not None:
        raise typer.BadParameter("Give either a budget or --remove.")
    async with instance() as ai:
        if remove or monthly_usd is not None:
            await ai.tenants.set_budget(monthly_usd, tenant=tenant)
        print_json(await ai.tenants.budget(tenant=tenant))


@app.command()
@blocking
async def policy(
    forbid_cloud: Annotated[list[str] | None, typer.Option(help="A capability's key, or '*'. Repeatable.")] = None,
    allow_cloud: Annotated[list[str] | None, typer.Option(help="Undoes --forbid-cloud. Repeatable.")] = None,
    retention_days: Annotated[int | None, typer.Option(help="How long inputs and outputs are kept.")] = None,
    tenant: Tenant = DEMO_TENANT,
) -> None:
    """Show or change where a tenant forbids cloud models, and how long its content is kept."""
    async with instance() as ai:
        present = await ai.tenants.policy(tenant=tenant)
        if forbid_cloud or allow_cloud or retention_days is not None:
            forbidden = {*present.cloud_forbidden, *(forbid_cloud or ())} - {*(allow_cloud or ())}
            present = await ai.tenants.change_policy(
                tenant=tenant, cloud_forbidden=list(forbidden), retention_days=retention_days
            )
    print_json(present)


@app.command()
@blocking
async def usage(
    first: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day, included.")] = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
) -> None:
    """Show requests, tokens and cost by day, capability and model. By default, this month."""
    async with instance() as ai:
        rows = await ai.tenants.usage(first and first.date(), last and last.date(), tenant=tenant)
    if as_json:
        print_json(rows)
        return
    print_table(
        ["Day", "Capability", "Model", "Requests", "Failed", "Cached", "Tokens in", "Tokens out", "USD"],
        [
            [
                r.day,
                r.capability_key,
                r.model,
                r.requests,
                r.failed,
                r.cache_hits,
                r.tokens_in,
                r.tokens_out,
                f"{r.cost_usd:.4f}",
            ]
            for r in rows
        ],
    )
