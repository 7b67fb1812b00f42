from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table, read_text
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.errors import InvalidInput

app = typer.Typer()


@app.command()
@blocking
async def ask(
    question: Annotated[str, typer.Argument(help="In quotes.")], tenant: Tenant = DEMO_TENANT, as_json: AsJson = False
) -> None:
    """Ask the tutor, which answers from the tenant's documents and the manual."""
    async with instance() as ai:
        result = await ai.complete("tutor.answer", {"question": question}, tenant=tenant, subject="cli")
    if as_json or result.output is None:
        print_json(result)
        return
    print(result.output["answer"], end="\n\n")
    for number, source in enumerate(result.citations, 1):
        print(f"[{number}] {source.heading or source.title} ({source.namespace}: {source.document_id})")
    print(f"Answered by {result.provenance.provider}/{result.provenance.model}, record {result.provenance.id}")


@app.command()
@blocking
async def run(
    capability: Annotated[str, typer.Argument(help="As `melmastoon capabilities` shows it.")],
    inputs: Annotated[str | None, typer.Argument(help="JSON, a JSON file, or - for standard input.")] = None,
    example: Annotated[bool, typer.Option("--example", help="Use the capability's example as the inputs.")] = False,
    tenant: Tenant = DEMO_TENANT,
    timeout_ms: Annotated[int | None, typer.Option(help="The deadline, if not that of the capability.")] = None,
    cache: Annotated[bool, typer.Option(help="Whether a cached answer will do.")] = True,
) -> None:
    """Run any capability, and print its result as JSON."""
    from melmastoon.api.area import host
    from melmastoon_adapters.codec import parse

    if example == (inputs is not None):
        raise typer.BadParameter("Give either the inputs or --example.")
    async with instance() as ai:
        if inputs is None:
            given = (await ai.container.list_capabilities().one(host(tenant), capability)).example
        else:
            given = parse(inputs if inputs.lstrip().startswith(("{", "[")) else read_text(Path(inputs)))
        if not isinstance(given, dict):
            raise InvalidInput.at("inputs", "must be a JSON object" if inputs else "has no example")
        result = await ai.complete(
            capability, given, tenant=tenant, subject="cli", timeout_ms=timeout_ms, use_cache=cache
        )
    print_json(result)


@app.command()
@blocking
async def capabilities(tenant: Tenant = DEMO_TENANT, as_json: AsJson = False) -> None:
    """List what can be run, and what serves each here."""
    async with instance() as ai:
        listed = await ai.capabilities(tenant=tenant)
    if as_json:
        print_json(listed)
        return
    rows = [[each.key, each.display_name, " > ".join(each.served_by) or "needs a model"] for each in listed]
    print_table(["Capability", "Name", "Served by"], rows)
