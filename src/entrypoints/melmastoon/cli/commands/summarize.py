import re
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table, read_text
from melmastoon.cli.table_options import Sheet
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.errors import InvalidInput

app = typer.Typer()

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_HEADINGS = ["review text", "text", "comment", "comments", "reviews", "feedback", "avis", "commentaire", "تعليق", "نظر"]
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@app.command()
@blocking
async def summarize(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx table, a text file, or - for text on standard input.")],
    column: Annotated[str | None, typer.Option(help="The heading of the table's column of reviews.")] = None,
    paragraphs: Annotated[
        bool, typer.Option("--paragraphs", help="In text, empty lines part the reviews. Else each line is one.")
    ] = False,
    sentences: Annotated[int, typer.Option(min=1, max=10, help="The most sentences in the summary.")] = 3,
    themes: Annotated[int, typer.Option(min=1, max=20, help="The most themes to list.")] = 8,
    sheet: Sheet = None,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
) -> None:
    """Sum up guests' reviews, with themes, counts and quotes."""
    if column or file.suffix.lower() in _TABLES:
        texts = _from_table(file, column, sheet)
    else:
        texts = re.split(r"\n\s*\n" if paragraphs else r"[\r\n]", read_text(file))
    reviews = [{"text": text} for text in map(str.strip, texts) if text]
    if not reviews:
        raise InvalidInput(f"{file} holds no reviews.")
    inputs = {"reviews": reviews, "maxSentences": sentences, "maxThemes": themes}
    async with instance() as ai:
        result = await ai.complete("review.summarize", inputs, tenant=tenant, subject="cli")
    if as_json or result.output is None:
        print_json(result)
        return
    print(_printable(result.output["summary"]), end="\n\n")
    rows = [
        [_printable(theme["name"]), theme["count"], theme["sentiment"], "\n".join(map(_printable, theme["quotes"]))]
        for theme in result.output["themes"]
    ]
    print_table(["Theme", "Reviews", "Sentiment", "Quotes"], rows)
    source = result.provenance
    print(f"\n{len(reviews):,} reviews, summed up by {source.provider}/{source.model}, record {source.id}")


def _from_table(file: Path, heading: str | None, sheet: str | None) -> list[str]:
    from melmastoon_adapters.tables import Column, Reading, read_table

    # Guests often leave a rating and no words, so a cell may be empty.
    column = Column(heading or "review", aliases=() if heading else _HEADINGS, required=False)
    return [row.get(column.name, "") for row in read_table(file, [column], Reading(sheet=sheet))]


def _printable(text: str) -> str:
    """A guest's words must not reach the terminal as commands."""
    return _CONTROLS.sub(" ", text)
