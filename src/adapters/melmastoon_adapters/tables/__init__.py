"""The one reader of users' tables: CSV and xlsx, as people save them.

    STAFF = [
        Column("id", aliases=["name", "employee"]),
        Column("shiftStart", "time", aliases=["start"]),
        Column("daysOff", "list", of="date", required=False),
    ]
    for row in read_table(path, STAFF):
        row["id"], row["shiftStart"], row.get("daysOff", [])

A heading matches a column's name or an alias, whatever its case, spaces, punctuation or bracketed unit: `shiftStart`
matches `Shift start (local)`. A row is a dict that is ready for JSON, keyed by the columns' names. It lacks the key of
an optional column that is absent or empty, and `row.fault(message)` is an error that names its line.

| Kind | Value |
|---|---|
| `text` | str |
| `integer` | int |
| `number` | float; `85%` is 0.85 |
| `money` | an exact decimal string |
| `date` | `"2024-01-31"` |
| `time` | `"14:30"` |
| `moment` | `"2024-01-31T14:30:00+00:00"`; UTC where the cell names no zone |
| `flag` | bool |
| `list` | a list of the kind `of`, from one cell split at `,` `;` `|` or a line break |

Every fault is a MelmastoonError that names the file, the line, the value and the fix. `Reading` settles what a file
leaves open, such as 01/02/2024; `melmastoon.cli.table_options` holds its command-line options.
"""

from melmastoon_adapters.tables.columns import Column, Reading, Row
from melmastoon_adapters.tables.reader import read_table

__all__ = ["Column", "Reading", "Row", "read_table"]
