"""The reference pages, from the descriptions in the code."""

import inspect
from collections.abc import Iterable, Iterator
from enum import Enum, EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import SecretStr
from pydantic.fields import FieldInfo

from melmastoon import errors
from melmastoon.cli import create_cli
from melmastoon.http.errors import MethodNotAllowed, status_of
from melmastoon.settings import Settings
from melmastoon_adapters.capability_folders import CapabilityFolder, read_folders

DOCS = Path(__file__).parents[1] / "docs"
ERRORS = [MethodNotAllowed, *(getattr(errors, name) for name in errors.__all__)]


def pages() -> dict[Path, str]:
    writers = {"settings": _settings, "errors": _errors, "capabilities": _capabilities, "cli": _commands}
    return {DOCS / f"reference-{name}.md": "\n\n".join(filter(None, write())) + "\n" for name, write in writers.items()}


def commands(group: Any = None, path: str = "melmastoon") -> Iterator[tuple[str, Any]]:
    for name, command in sorted((group or typer.main.get_command(create_cli())).commands.items()):
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        elif not command.hidden:
            yield f"{path} {name}", command


def _settings() -> Iterator[str]:
    yield "# Settings reference"
    yield (
        "The command reads these from the environment, or from a `.env` file. `Melmastoon.open` takes each as an\n"
        "argument, in lower case and without the prefix. Of the environment it reads only `MELMASTOON_*`, such as\n"
        "`MELMASTOON_DATABASE_URL`."
    )
    for group in Settings.__bases__:
        words = "".join(f" {c.lower()}" if c.isupper() else c for c in group.__name__).strip()
        yield f"## {words.capitalize()}"
        rows = ([_code(Settings.variable(name)), _default(f), _meaning(f)] for name, f in group.model_fields.items())
        yield _table(["Setting", "Default", "Meaning"], rows)


def _default(field: FieldInfo) -> str:
    if field.default_factory or field.default in (None, ()):
        return ""
    return _shown(field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default)


def _meaning(field: FieldInfo) -> str:
    return f"{field.description} {_one_of(_choices(field.annotation))}"


def _errors() -> Iterator[str]:
    yield "# Errors reference"
    yield (
        "The classes are in `melmastoon.errors`, and each is a `MelmastoonError` with `code`, `detail`, `problems`,\n"
        "`retriable` and `request_id`. Catching a class also catches those that name it as their kind."
    )
    for domain in sorted({kind.code.split(".")[1] for kind in ERRORS}):
        yield f"## {domain} codes"
        kinds = sorted((kind for kind in ERRORS if kind.code.split(".")[1] == domain), key=lambda kind: kind.code)
        yield _table(["Code", "Class", "Kind", "HTTP", "Retriable", "Meaning"], map(_error_row, kinds))


def _error_row(kind: Any) -> list[str]:
    name = _code(kind.__name__) if kind.__name__ in errors.__all__ else "HTTP only"
    parent = "" if kind.__base__ in (Exception, errors.MelmastoonError) else _code(kind.__base__.__name__)
    return [_code(kind.code), name, parent, str(status_of(kind)), "yes" if kind.retriable else "", kind.__doc__]


def _capabilities() -> Iterator[str]:
    yield "# Capabilities reference"
    yield (
        "The built-in capabilities as shipped. `GET /api/v1/ai/capabilities` gives them as they stand now, with their\n"
        "whole schemas and an example. A `?` marks an optional field."
    )
    for folder in sorted(read_folders(), key=lambda folder: folder.capability.key):
        yield f"## {folder.capability.key}"
        yield f"{folder.capability.display_name}."
        yield _table(["Field", "Value"], _capability_rows(folder))


def _capability_rows(folder: CapabilityFolder) -> list[list[str]]:
    row, methods = folder.capability, folder.code.methods.values()
    rows = [
        ["Context", row.bounded_context],
        ["Inputs", _fields(folder.prompt.input_schema)],
        ["Output", _fields(folder.prompt.output_schema)],
        ["Chain", ", ".join(map(_code, [row.primary_model, *row.fallback_chain]))],
        ["On the edge", _code(row.edge_model) if row.edge_model else ""],
        ["Extras", ", ".join(sorted({_code(each.extra) for each in methods if each.extra}))],
        ["Review policy", _code(row.review_policy.key) if row.review_policy else ""],
        ["Latency target", f"{row.latency_target_ms:,} ms"],
        ["Cost class", row.cost_class],
    ]
    return [each for each in rows if each[1]]


def _fields(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    return ", ".join(_code(name if name in required else f"{name}?") for name in schema.get("properties", ()))


def _commands() -> Iterator[str]:
    yield "# Command reference"
    for path, command in commands():
        parameters = [each for each in command.params if not getattr(each, "hidden", False)]
        yield f"## {path}"
        yield inspect.cleandoc(command.help)
        yield _table(["Parameter", "Default", "Meaning"], map(_parameter_row, parameters)) if parameters else ""


def _parameter_row(parameter: Any) -> list[str]:
    if parameter.param_type_name == "argument":
        name = _code(parameter.name.upper() + ("..." if parameter.nargs < 0 else ""))
    else:
        name = ", ".join(map(_code, [*parameter.opts, *parameter.secondary_opts]))
    unset = parameter.default is None or parameter.default is False or parameter.default in ("", (), [])
    default = "required" if parameter.required else "" if unset else _shown(parameter.default)
    return [name, default, f"{parameter.help or ''} {_one_of(_choices(parameter.type_descriptor.annotation))}"]


def _choices(kind: Any) -> list[Any]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    if isinstance(kind, EnumType):
        return list(kind)
    return [choice for inner in get_args(kind) for choice in _choices(inner)]


def _one_of(choices: Iterable[Any]) -> str:
    return f"One of {listed}." if (listed := ", ".join(map(_shown, choices))) else ""


def _shown(value: Any) -> str:
    return _code(str(value).lower() if isinstance(value, bool) else value.value if isinstance(value, Enum) else value)


def _code(text: object) -> str:
    return f"`{text}`"


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in [headings, *rows])
    head, *body = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([head, "|---" * len(headings) + "|", *body])


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
