"""What the governance commands share."""

from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import read_text
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

CLI = "cli"

Subject = Annotated[str, typer.Option("--as", help="The name on record as the author or the approver.")]
Platform = Annotated[bool, typer.Option("--platform", help="Act on what all tenants share.")]
CapabilityKey = Annotated[str, typer.Argument(help="As `melmastoon capabilities` shows it.")]
PromptId = Annotated[str, typer.Argument(help="A prompt, usually named by the key of its capability.")]
PromptFolder = Annotated[Path, typer.Argument(help="The folder of the version, as plain files.")]
ReviewId = Annotated[str, typer.Argument(help="As `review list` shows it.")]
Version = Annotated[str, typer.Argument(help="A version's number or id, `active` or `latest`.")]


def json_object(given: str) -> JsonObject:
    """From JSON, a JSON file, or - for standard input."""
    from melmastoon_adapters.codec import parse

    value = parse(given if given.lstrip().startswith(("{", "[")) else read_text(Path(given)))
    if not isinstance(value, dict):
        raise InvalidInput("This must be a JSON object.")
    return value


def prompt_files(folder: Path) -> dict[str, str]:
    from melmastoon_adapters.prompt_files import FILE_NAMES

    files = {name: read_text(folder / name) for name in FILE_NAMES if (folder / name).is_file()}
    if not files:
        raise InvalidInput(f"{folder} holds none of {', '.join(FILE_NAMES)}.")
    return files
