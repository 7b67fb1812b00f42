from typing import TYPE_CHECKING, Annotated

import typer

from melmastoon.cli.running import AsJson, blocking, instance, print_json, print_table

if TYPE_CHECKING:
    from melmastoon_core.erasure import Erased

app = typer.Typer(name="erase", help="Erase content for good. The provenance log still verifies.", no_args_is_help=True)
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
_SUBJECT = "cli"


@app.command()
@blocking
async def customer(
    customer_id: Annotated[str, typer.Argument(help="The id in the customer's tokens.")],
    tenant: Annotated[str, typer.Option(help="The tenant that the customer belongs to.")],
    project: Annotated[list[str] | None, typer.Option(help="A project of theirs not registered here. Repeats.")] = None,
    request: Annotated[list[str] | None, typer.Option(help="The id of an AI request about them. Repeats.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase one customer's conversations."""
    _confirm(f"the content of the customer {customer_id} in {tenant}", yes)
    async with instance() as ai:
        erased = await ai.upkeep.erase_customer(
            customer_id, tenant=tenant, project_ids=project or (), request_ids=request or (), subject=_SUBJECT
        )
    _show(erased, as_json)


@app.command()
@blocking
async def tenant(
    name: Annotated[str, typer.Argument(help="The tenant to erase.")], yes: Yes = False, as_json: AsJson = False
) -> None:
    """Erase all of a tenant's content."""
    _confirm(f"all the content of the tenant {name}", yes)
    async with instance() as ai:
        _show(await ai.upkeep.erase_tenant(tenant=name, subject=_SUBJECT), as_json)


def _confirm(what: str, yes: bool) -> None:
    if not yes:
        typer.confirm(f"Erase {what}? This cannot be undone.", abort=True, err=True)


def _show(erased: "Erased", as_json: bool) -> None:
    if as_json:
        print_json(erased)
    elif erased.removed:
        print_table(["Erased", "Count"], [[kind, f"{count:,}"] for kind, count in erased.removed.items()])
    else:
        print("Nothing was stored under that name. If you expected content, check the spelling and the tenant.")
