from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import Tenant, blocking, instance, print_json, read_text
from melmastoon_core.access import DEMO_TENANT

app = typer.Typer(name="audit", help="The provenance log.", no_args_is_help=True)
OneTenant = Annotated[str | None, typer.Option(help="Only this tenant's log.")]


@app.command()
@blocking
async def verify(
    checkpoint: Annotated[Path | None, typer.Option(help="A file from `audit checkpoint`.")] = None,
    tenant: OneTenant = None,
) -> None:
    """Exit 0 if the log is intact; else 1, naming the first bad record."""
    from melmastoon_adapters.codec import from_wire, parse
    from melmastoon_core.audit.verify_log import Checkpoint

    earlier = from_wire(parse(read_text(checkpoint)), Checkpoint) if checkpoint else None
    async with instance() as ai:
        verdict = await ai.audit.verify(earlier, tenant=tenant)
    print(verdict.damage or f"The log is intact: {verdict.records:,} records.")
    raise typer.Exit(0 if verdict.intact else 1)


@app.command()
@blocking
async def checkpoint(tenant: OneTenant = None) -> None:
    """Print where the log ends now. Kept elsewhere, it lets `verify` find a tail that was cut off."""
    async with instance() as ai:
        print_json(await ai.audit.checkpoint(tenant=tenant))


@app.command()
@blocking
async def export(
    tenant: Tenant = DEMO_TENANT,
    capability: Annotated[str | None, typer.Option(help="Only the records of this capability.")] = None,
) -> None:
    """Print a tenant's records as JSON lines, newest first."""
    from melmastoon_adapters.codec import dump

    async with instance() as ai:
        async for record in ai.audit.records(tenant=tenant, capability_key=capability):
            print(dump(record))
