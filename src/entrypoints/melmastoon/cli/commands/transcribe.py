from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from melmastoon.cli.media_batch import Batch
from melmastoon.cli.running import AsJson, Tenant, blocking
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.json_values import JsonObject

app = typer.Typer()

_MIME_TYPES = {
    ".wav": "audio/wav",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".oga": "audio/ogg",
    ".opus": "audio/ogg",
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
    ".webm": "audio/webm",
    ".aac": "audio/aac",
    ".amr": "audio/amr",
}


@app.command()
@blocking
async def transcribe(
    paths: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")],
    language: Annotated[str | None, typer.Option(help="Such as en, fr, ar, fa-AF or ps. Detected if left out.")] = None,
    times: Annotated[bool, typer.Option("--times", help="Print a line for each segment, with its times.")] = False,
    tenant: Tenant = DEMO_TENANT,
    as_json: AsJson = False,
) -> None:
    """Turn recordings into text. Exits 1 if a file failed, or else 3 if one is queued."""
    batch = Batch(
        capability="audio.transcribe",
        field="audio",
        mime_types=_MIME_TYPES,
        show=_show_segments if times else lambda transcript: print(transcript["text"]),
        other_inputs={"language": language} if language else {},
    )
    await batch.run(paths, tenant, as_json=as_json)


def _show_segments(transcript: JsonObject) -> None:
    for segment in transcript["segments"]:
        start, end = (timedelta(seconds=round(segment[edge])) for edge in ("start", "end"))
        print(f"[{start} - {end}] {segment['text']}")
