from typing import Annotated

import typer

from melmastoon.cli.running import Tenant, blocking, instance
from melmastoon.console.links import OWNER, OWNER_ROLES, sign_in_link
from melmastoon_core.access import DEMO_TENANT, Role

app = typer.Typer()


@app.command()
@blocking
async def login(
    tenant: Tenant = DEMO_TENANT,
    subject: Annotated[str, typer.Option(help="Who signs in, as the records will show.")] = OWNER,
    role: Annotated[list[Role] | None, typer.Option(case_sensitive=False, help="By default, admin.")] = None,
) -> None:
    """Print a one-time link that signs in to the console."""
    roles = role or (OWNER_ROLES if (tenant, subject) == (DEMO_TENANT, OWNER) else [Role.ADMIN])
    async with instance() as ai:
        settings = ai.container.settings()
        print(await sign_in_link(ai.container, settings.local_url(settings.app_port), tenant, subject, roles))
