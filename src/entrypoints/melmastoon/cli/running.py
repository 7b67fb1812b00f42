"""What the commands share: their settings, an open instance, and their output."""

import asyncio
import functools
import os
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec

import typer

from melmastoon import Melmastoon
from melmastoon_core.errors import InvalidInput

if TYPE_CHECKING:
    from melmastoon.settings import Settings

P = ParamSpec("P")

Tenant = Annotated[str, typer.Option(help="The tenant to act in.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def blocking(command: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Lets a command be `async`."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        if sys.platform == "win32":
            asyncio.run(command(*args, **kwargs))
        else:
            import uvloop

            uvloop.run(command(*args, **kwargs))

    return run


def read_settings(**given: Any) -> "Settings":
    """The environment wins over `.env`. Options that were not given are passed as None."""
    import io

    from dotenv import dotenv_values

    from melmastoon.settings import Settings

    file = dotenv_values(stream=io.StringIO(read_text(Path(".env")))) if Path(".env").is_file() else {}
    chosen = {name: value for name, value in given.items() if value is not None}
    return Settings.read({**file, **os.environ}, chosen, unprefixed=True)


@asynccontextmanager
async def instance(*, jobs: bool = False, **given: Any) -> AsyncIterator[Melmastoon]:
    from melmastoon.container import opened

    async with opened(read_settings(**given), {}, jobs=jobs) as container:
        yield Melmastoon(container)


def read_text(path: Path) -> str:
    """`-` is standard input."""
    try:
        return (sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def print_json(value: Any) -> None:
    import orjson

    from melmastoon_adapters.codec import to_wire

    print(orjson.dumps(to_wire(value), option=orjson.OPT_INDENT_2).decode())


def print_table(headings: list[str], rows: list[list[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        # As Text, so that brackets in users' words are not read as markup.
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
