import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from melmastoon.cli.running import AsJson, print_json, print_table, read_settings

if TYPE_CHECKING:
    from melmastoon.settings import Settings

app = typer.Typer(name="models", help="The models that run on this machine.", no_args_is_help=True)


class Name(StrEnum):
    EMBEDDINGS = "embeddings"
    SPEECH = "speech"
    EDGE = "edge"


Which = Annotated[Name, typer.Argument(help="MELMASTOON_<NAME>_MODEL says which model that is.")]


@app.command()
def pull(
    name: Which,
    copy_of: Annotated[
        Path | None, typer.Option("--from", help="Copy it from this folder, on a machine with no network.")
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", help="Say nothing if it is here already, and do not check it.")
    ] = False,
) -> None:
    """Download a model and check it. One that is here and sound is left as it is."""
    from melmastoon_adapters.local import model_pull
    from melmastoon_adapters.local.model_store import MANIFEST, source_of

    settings = read_settings()
    source = None if _choice(settings, name) == "off" else source_of(name.value, _choice(settings, name))
    if source is None or isinstance(source, Path):
        outcome = f"The {name} model is {source or 'off'}, so there is nothing to download."
    elif quiet and (source.folder(name.value, settings.models_dir) / MANIFEST).is_file():
        return
    else:
        folder = model_pull.pull(name.value, source, settings.models_dir, _say, copy_of)
        outcome = f"{source} is in {folder}"
    if not quiet:
        print(outcome)


@app.command("list")
def list_models(
    verify: Annotated[bool, typer.Option("--verify", help="Check every file against its checksum.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the chosen models, and any others that were downloaded."""
    from melmastoon_adapters.local.model_pull import stored_models
    from melmastoon_adapters.local.model_store import ModelMissing, source_of

    settings = read_settings()
    stored = {each.folder: each for each in stored_models(settings.models_dir)}
    rows: list[list[object]] = []

    def add_stored(folder: Path, state: str) -> None:
        model = stored.pop(folder)
        state = "damaged" if verify and model.damaged_files() else state
        rows.append([model.name, model.model, state, model.revision, round(model.bytes / 1e6)])

    for name in Name:
        choice = _choice(settings, name)
        try:
            source = source_of(name.value, choice)
        except ModelMissing:
            rows.append([name, choice, "off" if choice == "off" else "missing", None, None])
            continue
        if isinstance(source, Path):
            rows.append([name, str(source), "your own", None, None])
        elif (folder := source.folder(name.value, settings.models_dir)) in stored:
            add_stored(folder, "ready")
        else:
            rows.append([name, str(source), "missing", source.revision, None])
    for folder in list(stored):
        add_stored(folder, "unused")
    if as_json:
        print_json([dict(zip(["name", "model", "state", "revision", "megabytes"], row, strict=True)) for row in rows])
    else:
        print_table(["Name", "Model", "State", "Revision", "MB"], rows)
    if any(row[2] == "damaged" for row in rows):
        _say("`melmastoon models pull NAME` replaces a damaged model.")
        raise typer.Exit(1)


@app.command()
def remove(
    name: Which,
    model: Annotated[str | None, typer.Argument(help="Its hub id, if it is not the chosen one.")] = None,
) -> None:
    """Delete a downloaded model. A folder of your own is never touched."""
    from melmastoon_adapters.local import model_pull

    settings = read_settings()
    print(f"Removed {model_pull.remove(name.value, model or _choice(settings, name), settings.models_dir)}")


def _choice(settings: "Settings", name: Name) -> str | None:
    choice: str | None = getattr(settings, f"{name}_model")
    return choice


def _say(text: str) -> None:
    print(text, file=sys.stderr)
