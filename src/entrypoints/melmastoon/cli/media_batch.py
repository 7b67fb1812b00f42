"""Runs a capability on each of several images or recordings. One bad file does not stop the rest."""

import base64
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import attrs
import typer

from melmastoon.cli.running import instance
from melmastoon_core.catalog.media import MAX_BYTES, TOO_LARGE
from melmastoon_core.errors import InvalidInput, MelmastoonError
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject

SOME_FAILED = 1
SOME_WAIT = 3


@attrs.frozen(kw_only=True)
class Batch:
    capability: str
    field: str
    mime_types: Mapping[str, str]
    """By suffix. These are the files that are taken from a folder."""
    show: Callable[[JsonObject], None]
    other_inputs: JsonObject = attrs.Factory(dict)

    async def run(self, paths: list[Path], tenant: str, *, as_json: bool) -> None:
        files = list(self._files(paths))
        failed = waiting = False
        async with instance() as ai:
            for file in files:
                try:
                    inputs = {self.field: self._media(file), **self.other_inputs}
                    result = await ai.complete(self.capability, inputs, tenant=tenant, subject="cli")
                except MelmastoonError as error:
                    failed = True
                    _report_failure(file, error, as_json=as_json)
                    continue
                waiting |= result.output is None
                if as_json:
                    _print_line(file, result)
                elif result.output is None:
                    _report_wait(file, result)
                else:
                    if len(files) > 1:
                        print(f"== {file}")
                    self.show(result.output)
                sys.stdout.flush()
        if failed or waiting:
            raise typer.Exit(SOME_FAILED if failed else SOME_WAIT)

    def _files(self, paths: list[Path]) -> Iterator[Path]:
        for path in paths:
            found = [each for each in path.rglob("[!.]*") if each.suffix.lower() in self.mime_types and each.is_file()]
            yield from sorted(found) or [path]

    def _media(self, file: Path) -> JsonObject:
        if file.is_dir():
            raise InvalidInput(f"The folder has no file that ends in {', '.join(self.mime_types)}.")
        try:
            with file.open("rb") as opened:
                data = opened.read(MAX_BYTES + 1)
        except OSError as error:
            raise InvalidInput(f"The file cannot be read: {error.strerror}.") from None
        if len(data) > MAX_BYTES:
            raise InvalidInput(TOO_LARGE)
        mime_type = self.mime_types.get(file.suffix.lower(), next(iter(self.mime_types.values())))
        return {"mimeType": mime_type, "data": base64.b64encode(data).decode()}


def _report_failure(file: Path, error: MelmastoonError, *, as_json: bool) -> None:
    cause = " ".join(problem.message for problem in error.problems) or error.detail
    if as_json:
        _print_line(file, {"status": "failed", "error": {"code": error.code, "detail": cause}})
    else:
        print(f"{file}: {cause}", file=sys.stderr)


def _report_wait(file: Path, result: Result) -> None:
    state = f"held for review {result.review_id}" if result.review_id else f"queued as request {result.request_id}"
    print(f"{file}: {state}", *(f"  {notice}" for notice in result.notices), sep="\n", file=sys.stderr)


def _print_line(file: Path, outcome: Result | JsonObject) -> None:
    import orjson

    from melmastoon_adapters.codec import to_wire

    print(orjson.dumps({"file": typer.format_filename(file), **to_wire(outcome)}).decode())
