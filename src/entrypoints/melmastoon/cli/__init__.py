"""The `melmastoon` command."""

import gc
import importlib
import io
import pkgutil
import sys

import typer

from melmastoon.cli import commands
from melmastoon.cli.lean_start import import_lean
from melmastoon_core.errors import MelmastoonError


def create_cli() -> typer.Typer:
    app = typer.Typer(
        help="Chat gateway and AI orchestrator. Settings come from the environment, or a .env file in this folder.",
        no_args_is_help=True,
        add_completion=False,
        # A traceback with local variables would print secrets.
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    # By default the collector walks every request under way each 700 allocations, and finds next to nothing.
    gc.set_threshold(50_000, 5, 10)
    import_lean("dependency_injector.containers")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Guests write Arabic script, which the encoding of a Windows pipe or a C locale cannot hold.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        create_cli()()
    except MelmastoonError as error:
        print(f"{error.detail} [{error.code}]", *(f"  {each}" for each in error.problems), sep="\n", file=sys.stderr)
        sys.exit(1)
