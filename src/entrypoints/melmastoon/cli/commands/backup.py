from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.running import blocking, read_settings

app = typer.Typer()


@app.command()
@blocking
async def backup(file: Annotated[Path, typer.Argument(help="The ZIP file to make.")]) -> None:
    """Copy the embedded store and its key to a new file. The server may be running."""
    from melmastoon.wiring.backups import back_up

    settings = read_settings()
    await back_up(settings, file)
    key = "Restoring it needs MELMASTOON_SECRET_KEY" if settings.secret_key else "It holds the secret key"
    print(f"Wrote {file}. {key}, so keep that safe.")


@app.command()
@blocking
async def restore(
    file: Annotated[Path, typer.Argument(help="A file from `melmastoon backup`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the store that is there.")] = False,
) -> None:
    """Check a backup, and make it the embedded store. The server must be stopped."""
    from melmastoon.wiring import backups

    verdict = await backups.restore(read_settings(), file, replace=replace)
    print(f"Restored {file}. The log is intact: {verdict.records:,} records.")
