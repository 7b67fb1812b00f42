import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.errors import InvalidInput
from melmastoon_core.knowledge.add_files import Change, FileResult
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE, Entry

app = typer.Typer(name="kb", help="The documents that answers are drawn from.", no_args_is_help=True)

Namespace = Annotated[str, typer.Option(help="The tutor reads `tutor`, and the platform's `kb_global`.")]
Customers = Annotated[
    bool | None,
    typer.Option("--customers/--staff-only", help="Whether chat may answer customers from it. At first it may not."),
]
Edge = Annotated[bool | None, typer.Option("--edge/--no-edge", help="Whether edge nodes get a copy.")]
DocumentId = Annotated[str, typer.Argument(metavar="ID", help="As `kb list` shows it.")]


@app.command()
@blocking
async def add(
    paths: Annotated[list[Path], typer.Argument(help="Files, or folders of them.")],
    tenant: Tenant = DEMO_TENANT,
    namespace: Namespace = "tutor",
    customers: Customers = None,
    edge: Edge = None,
    prefix: Annotated[str | None, typer.Option(help="Name the documents PREFIX/FILE.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a document of the same name from another file.")
    ] = False,
) -> None:
    """Add or update Markdown, text, HTML, PDF and Word files. Unchanged ones are skipped."""
    async with instance() as ai:
        results = await ai.knowledge.add_files(
            *paths,
            tenant=tenant,
            namespace=namespace,
            customers=customers,
            edge=edge,
            prefix=prefix,
            replace=replace,
            progress=_show,
        )
    _sum_up(results)


@app.command()
@blocking
async def mirror(
    folder: Annotated[Path, typer.Argument(help="The folder that the documents should match.")],
    name: Annotated[str | None, typer.Option(help="The mirror's name, if not the folder's.")] = None,
    tenant: Tenant = DEMO_TENANT,
    namespace: Namespace = GLOBAL_NAMESPACE,
    customers: Customers = None,
    edge: Edge = None,
) -> None:
    """Make the documents of one mirror match a folder, deletions included. All other documents stay."""
    async with instance() as ai:
        results = await ai.knowledge.mirror(
            folder, name=name, tenant=tenant, namespace=namespace, customers=customers, edge=edge, progress=_show
        )
    _sum_up(results)


@app.command("list")
@blocking
async def list_documents(tenant: Tenant = DEMO_TENANT, namespace: Namespace = "tutor", as_json: AsJson = False) -> None:
    """List a namespace's documents."""
    async with instance() as ai:
        entries = await ai.knowledge.entries(tenant=tenant, namespace=namespace)
    if as_json:
        print_json(entries)
    else:
        _print_entries(entries)


@app.command()
@blocking
async def show(document_id: DocumentId, tenant: Tenant = DEMO_TENANT, namespace: Namespace = "tutor") -> None:
    """Print a document's text, as it was read from its file."""
    async with instance() as ai:
        print((await ai.knowledge.get(document_id, tenant=tenant, namespace=namespace)).text)


@app.command("set")
@blocking
async def set_flags(
    document_id: DocumentId,
    tenant: Tenant = DEMO_TENANT,
    namespace: Namespace = "tutor",
    customers: Customers = None,
    edge: Edge = None,
) -> None:
    """Open or close a document to customers, or to edge nodes."""
    async with instance() as ai:
        entry = await ai.knowledge.set_flags(
            document_id, tenant=tenant, namespace=namespace, customers=customers, edge=edge
        )
    _print_entries([entry])


@app.command()
@blocking
async def delete(
    document_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="As `kb list` shows them.")],
    tenant: Tenant = DEMO_TENANT,
    namespace: Namespace = "tutor",
) -> None:
    """Delete documents."""
    async with instance() as ai:
        await ai.knowledge.delete(*document_ids, tenant=tenant, namespace=namespace)
    print(f"{len(set(document_ids))} deleted.")


@app.command()
@blocking
async def search(
    query: Annotated[str, typer.Argument(help="What to look for, in quotes.")],
    tenant: Tenant = DEMO_TENANT,
    namespace: Namespace = "tutor",
    limit: Annotated[int, typer.Option(help="How many documents to show.")] = 5,
    as_customer: Annotated[bool, typer.Option("--as-customer", help="Search only what is open to customers.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the best documents, each with its best chunk."""
    async with instance() as ai:
        found = await ai.knowledge.search(
            query, tenant=tenant, namespace=namespace, limit=limit, as_customer=as_customer
        )
    if as_json:
        print_json(found)
    else:
        rows = [[f"{p.score:.2f}", p.document_id, p.heading, " ".join(p.text.split())[:160]] for p in found]
        print_table(["Score", "Document", "Heading", "Text"], rows)


@app.command()
@blocking
async def status(tenant: Tenant = DEMO_TENANT, as_json: AsJson = False) -> None:
    """Show the namespaces, and how far they are embedded."""
    async with instance() as ai:
        overview = await ai.knowledge.namespaces(tenant=tenant)
    if as_json:
        print_json(overview)
        return
    print_table(["Namespace", "Documents", "Embedded"], [[n.name, n.documents, n.embedded] for n in overview.items])
    if overview.keywords_only:
        print(f"Search goes by keywords alone. {overview.keywords_only}")


@app.command()
@blocking
async def embed() -> None:
    """Embed every document that the present model has not. A running server does this by itself."""
    done = 0
    async with instance() as ai:
        while more := await ai.container.embed_documents().catch_up():
            done += more
            print(f"{done} so far", file=sys.stderr)
    print(f"{done} embedded.")


def _show(result: FileResult) -> None:
    print(f"{result.change:<9} {result.id}" + (f": {result.error}" if result.error else ""), file=sys.stderr)


def _sum_up(results: list[FileResult]) -> None:
    if not results:
        raise InvalidInput("There are no Markdown, text, HTML, PDF or Word files there.")
    counts = Counter(each.change for each in results)
    print(", ".join(f"{counts[change]} {change}" for change in Change if counts[change]) + ".")
    if counts[Change.FAILED]:
        raise typer.Exit(1)


def _print_entries(entries: list[Entry]) -> None:
    rows = [
        [each.id, each.title, "customers" if each.customers else "staff", "yes" if each.edge else "no", each.characters]
        for each in entries
    ]
    print_table(["Id", "Title", "Open to", "Edge", "Characters"], rows)
