"""One request for each row of a table."""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from melmastoon import Melmastoon, Result
from melmastoon_adapters.tables import Column, Reading, Row, read_table
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

# The limit protects a server from its callers. A command that works through the user's own file needs none.
UNLIMITED: dict[str, Any] = {"requests_per_minute": 10**9}
_AT_ONCE = 16


def read_noting_unused(path: Path, columns: Sequence[Column], reading: Reading) -> list[Row]:
    """For a table of optional columns, where a heading that we do not know would otherwise be lost in silence."""
    rows = read_table(path, columns, reading)
    if rows.unused:
        print(f"{path}: these columns are not used: {', '.join(map(repr, rows.unused))}.", file=sys.stderr)
    return rows


async def complete_rows(
    ai: Melmastoon, capability: str, rows: Sequence[Row], inputs: Sequence[JsonObject], tenant: str
) -> list[Result]:
    """Every row is checked before any runs, so that a bad one leaves no reviews open and nothing paid for."""
    binding = (await ai.container.bindings().assigned(tenant, capability, None)).binding
    for row, each in zip(rows, inputs, strict=True):
        try:
            binding.check_inputs(each)
        except InvalidInput as error:
            raise _in_row(row, error) from None

    results: list[Result] = []
    for start in range(0, len(rows), _AT_ONCE):
        batch = (
            ai.complete(capability, each, tenant=tenant, subject="cli") for each in inputs[start : start + _AT_ONCE]
        )
        for result in await asyncio.gather(*batch, return_exceptions=True):
            if isinstance(result, BaseException):
                raise _in_row(rows[len(results)], result) if isinstance(result, InvalidInput) else result
            results.append(result)
    return results


def _in_row(row: Row, error: InvalidInput) -> InvalidInput:
    problems = [f"{each.path.removeprefix('inputs.')} {each.message}" for each in error.problems]
    return row.fault("; ".join(problems) + "." if problems else error.detail)


def held_note(result: Result) -> str:
    return f"Held for review {result.review_id}" if result.review_id else f"Queued as request {result.request_id}"


def mention_held(results: Sequence[Result]) -> None:
    if held := sum(result.review_id is not None and result.output is None for result in results):
        print(f"{held} held. See them with `melmastoon review list`.", file=sys.stderr)
