from typing import Annotated

import typer

from melmastoon.cli.running import Tenant, blocking, instance, print_json
from melmastoon.cli.scope import CLI, CapabilityKey, Platform, Subject, json_object
from melmastoon_core.access import DEMO_TENANT

app = typer.Typer(name="catalog", help="Register and change capabilities.", no_args_is_help=True)
Json = Annotated[str, typer.Argument(help="JSON, a JSON file, or - for standard input.")]


@app.command()
@blocking
async def register(
    definition: Json, tenant: Tenant = DEMO_TENANT, subject: Subject = CLI, platform: Platform = False
) -> None:
    """Register a capability, which runs at once."""
    given = json_object(definition)
    async with instance() as ai:
        print(
            f"Registered {(await ai.catalog.register(given, tenant=tenant, subject=subject, platform=platform)).key}."
        )


@app.command()
@blocking
async def draft(
    description: Annotated[str, typer.Argument(help="What it should do, in your own words.")],
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
) -> None:
    """Have the assistant draft a capability. `review approve` registers it."""
    async with instance() as ai:
        print_json(await ai.catalog.draft(description, tenant=tenant, subject=subject))


@app.command()
@blocking
async def change(key: CapabilityKey, changes: Json, tenant: Tenant = DEMO_TENANT, platform: Platform = False) -> None:
    """Change a capability's models, policies or limits."""
    given = json_object(changes)
    async with instance() as ai:
        print_json(await ai.catalog.change(key, given, tenant=tenant, platform=platform))


@app.command()
@blocking
async def remove(key: CapabilityKey, tenant: Tenant = DEMO_TENANT, platform: Platform = False) -> None:
    """Remove a registered capability. Its prompt's history stays."""
    async with instance() as ai:
        await ai.catalog.remove(key, tenant=tenant, platform=platform)
    print(f"Removed {key}.")
