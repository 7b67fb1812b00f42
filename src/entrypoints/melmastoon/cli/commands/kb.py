from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import Tenant, blocking, instance, read_text
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.knowledge.values import Document

app = typer.Typer(name="kb", help="The documents that answers are drawn from.", no_args_is_help=True)


@app.command()
@blocking
async def add(
    files: list[Path],
    tenant: Tenant = DEMO_TENANT,
    namespace: str = "tutor",
    customers: Annotated[bool, typer.Option("--customers", help="Let chat answer customers from them.")] = False,
) -> None:
    """Add Markdown or text files."""
    documents = [Document(id=path.name, title=path.stem, text=read_text(path), customers=customers) for path in files]
    async with instance() as ai:
        print(f"{await ai.knowledge.add(documents, tenant=tenant, namespace=namespace)} added or changed.")
