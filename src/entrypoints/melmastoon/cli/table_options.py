"""The options of every command that reads a table. Pass them on as `Reading(dates, decimal, sheet)`."""

from typing import Annotated, Literal

import typer

_PANEL = "Reading tables"

Dates = Annotated[
    Literal["day-first", "month-first"] | None,
    typer.Option("--dates", help="How to read 01/02/2024, where the file does not show it.", rich_help_panel=_PANEL),
]
DecimalMark = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(
        "--decimal", help="The decimal mark of 1.234, where the file does not show it.", rich_help_panel=_PANEL
    ),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", help="The workbook's sheet, where several would fit.", rich_help_panel=_PANEL)
]
