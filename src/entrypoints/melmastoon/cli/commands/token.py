from datetime import timedelta
from typing import Annotated

import typer

from melmastoon.cli.running import read_settings
from melmastoon_core.access import Actor, Role, checked_name

app = typer.Typer()


@app.command()
def token(
    tenant: Annotated[str | None, typer.Option(help="For a staff token: its tenant.")] = None,
    role: Annotated[list[Role] | None, typer.Option(case_sensitive=False, help="Repeat for several.")] = None,
    subject: Annotated[str, typer.Option(help="Who it is, as the records will show.")] = "cli",
    customer: Annotated[str | None, typer.Option(help="For a customer token: the customer's id.")] = None,
    hours: Annotated[float, typer.Option(min=0, max=87_600, help="How long it is valid.")] = 24,
) -> None:
    """Print a staff token (--tenant and --role) or a customer token (--customer)."""
    from melmastoon.wiring.base import Base

    tokens, lifetime = Base(settings=read_settings()).tokens(), timedelta(hours=hours)
    if customer is not None and tenant is None and not role:
        print(tokens.for_customer(checked_name("customer", customer), lifetime))
    elif customer is None and tenant is not None and role:
        print(tokens.for_staff(Actor(tenant, subject, frozenset(role)), lifetime))
    else:
        raise typer.BadParameter("Give either --tenant with --role, or --customer.")
