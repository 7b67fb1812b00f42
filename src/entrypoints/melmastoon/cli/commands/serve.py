from typing import Annotated

import typer

from melmastoon.cli.running import blocking, instance

app = typer.Typer()


@app.command()
@blocking
async def serve(
    host: Annotated[str | None, typer.Option(help="In place of APP_HOST.")] = None,
    port: Annotated[int | None, typer.Option(help="In place of APP_PORT.")] = None,
) -> None:
    """Run the HTTP and Socket.IO server."""
    from melmastoon.http.server import serving, until_stopped
    from melmastoon.logs import log_to_stderr

    async with instance(jobs=True, app_host=host, app_port=port) as ai:
        log_to_stderr(ai.container.settings().log_level)
        async with serving(ai.container) as url:
            print(f"Melmastoon is ready at {url}", flush=True)
            await until_stopped()
