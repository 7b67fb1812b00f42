import gc
import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from melmastoon import Melmastoon
from melmastoon.cli.lean_start import import_lean
from melmastoon.cli.running import blocking, instance
from melmastoon.console.links import OWNER, OWNER_ROLES, sign_in_link
from melmastoon_core.access import DEMO_TENANT

app = typer.Typer()


@app.command()
@blocking
async def serve(
    host: Annotated[str | None, typer.Option(help="In place of APP_HOST.")] = None,
    port: Annotated[int | None, typer.Option(help="In place of APP_PORT.")] = None,
) -> None:
    """Run the HTTP and Socket.IO server."""
    import_lean("socketio")
    from melmastoon.http.server import serving, until_stopped
    from melmastoon.logs import log_to_stderr

    async with instance(jobs=True, app_host=host, app_port=port) as ai:
        log_to_stderr(ai.container.settings().log_level)
        async with serving(ai.container) as url:
            print(await _welcome(ai, url), flush=True)
            # What start-up made lives for good, and every full collection would walk it while sockets wait.
            gc.freeze()
            await until_stopped()


async def _welcome(ai: Melmastoon, url: str) -> str:
    settings, command = ai.container.settings(), _own_command()
    way_in = f"{url}/console, with a link from `{command} login`"
    # Where others can reach the server, its output is a log, and a sign-in link has no place in one.
    if settings.app_host in ("127.0.0.1", "::1", "localhost") and not (settings.database_url or settings.public_url):
        way_in = f"{await sign_in_link(ai.container, url, DEMO_TENANT, OWNER, OWNER_ROLES)}&to=chat"
    return (
        f"\n  Chat and console   {way_in}\n"
        f"  API                {url}/api\n"
        f'  Command line       {command} ask "How do I add a document?"\n\n'
        f"Melmastoon is ready at {url}"
    )


def _own_command() -> str:
    beside_python = Path(sys.executable).with_name("melmastoon")
    if shutil.which("melmastoon") == str(beside_python) or not beside_python.exists():
        return "melmastoon"
    return os.path.relpath(beside_python) if beside_python.is_relative_to(Path.cwd()) else str(beside_python)
