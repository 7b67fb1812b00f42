import typer

from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon_core.access import DEMO_TENANT

app = typer.Typer()


@app.command()
@blocking
async def doctor(tenant: Tenant = DEMO_TENANT, as_json: AsJson = False) -> None:
    """Check each store and provider, show what serves each capability, and warn of retiring models."""
    from melmastoon.diagnosis import diagnose

    async with instance() as ai:
        found = await diagnose(ai.container, tenant)
    if as_json:
        print_json(found)
    else:
        checks = [[each.service, "ok" if each.ok else "FAILED", each.detail] for each in found.checks]
        print_table(["Service", "State", "Detail"], checks)
        print()
        chains = [[key, " > ".join(steps) or "needs a model"] for key, steps in found.served_by.items()]
        print_table(["Capability", "Served by"], chains)
        for warning in found.warnings:
            print(f"\nWarning: {warning}")
    if not found.ok:
        raise typer.Exit(1)
