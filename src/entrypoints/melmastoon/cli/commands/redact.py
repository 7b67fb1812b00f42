import sys
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import AsJson, print_json, read_text

app = typer.Typer()


@app.command()
def redact(
    file: Annotated[Path, typer.Argument(help="A text file, or - for standard input.")] = Path("-"),
    as_json: AsJson = False,
) -> None:
    """Print a text with placeholders for its personal data, as a cloud model would get it."""
    from melmastoon_adapters.privacy.redact import redacted

    result = redacted(read_text(file))
    if as_json:
        print_json(result)
    else:
        sys.stdout.buffer.write(result.text.encode())
