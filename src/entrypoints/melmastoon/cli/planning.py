"""What the commands for routes and rosters share."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from melmastoon import Result
from melmastoon.cli.running import instance
from melmastoon_adapters.tables import Row
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject

TimeLimit = Annotated[int | None, typer.Option(min=1, help="More time gives a better plan for a large hotel.")]
STAFF_HEADINGS = ["name", "staff", "staff id", "employee", "employee id", "attendant", "housekeeper"]


async def plan(capability: str, inputs: JsonObject, rows: Mapping[str, Sequence[Row]], tenant: str) -> Result:
    """`rows` holds the lines that each list of the inputs came from, so that a fault can name its line."""

    def located(problem: Problem) -> Problem:
        match = re.fullmatch(r"inputs\.(\w+)\.(\d+)\.?(.*)", problem.path)
        if match is None or match[1] not in rows:
            return problem
        row = rows[match[1]][int(match[2])]
        return Problem(f"{row.source}, line {row.line}", f"{match[3]} {problem.message}".strip())

    given = {name: value for name, value in inputs.items() if value is not None}
    async with instance() as ai:
        try:
            return await ai.complete(capability, given, tenant=tenant, subject="cli")
        except InvalidInput as error:
            raise InvalidInput(error.detail, map(located, error.problems)) from None
