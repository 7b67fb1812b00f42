"""Named queries, each written once in a `.sql` file beside its store.

A parameter is `:name`, and a list is `IN (:*name)`. A query for `Transaction.insert` has `VALUES (...)`, with the
three dots, and takes each row as a tuple in the order of its columns.
"""

import re
from datetime import UTC, datetime
from pathlib import Path

import attrs

_NAME = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
_COMMENT = re.compile(r"--.*")

LIST_PARAMETER = re.compile(r"\bIN \(:\*(\w+)\)")
PARAMETER = re.compile(r"(?<![:\w']):(\w+)")
BULK = re.compile(r"INSERT INTO (?P<table>\w+)\s*\((?P<columns>[^)]+)\)\s*VALUES \(\.\.\.\)(?P<tail>.*)", re.DOTALL)


@attrs.frozen(eq=False)
class Query:
    name: str
    sql: str


class Queries:
    def __init__(self, module_file: str) -> None:
        parts = _NAME.split(Path(module_file).with_suffix(".sql").read_text("utf-8"))[1:]
        for name, sql in zip(parts[::2], parts[1::2], strict=True):
            setattr(self, name, Query(name, _COMMENT.sub("", sql).strip().rstrip(";")))

    def __getattr__(self, name: str) -> Query:
        raise AttributeError(f"There is no query named {name}.")


def millis(moment: datetime) -> int:
    """Times are stored as milliseconds since 1970, which both databases compare alike."""
    return round(moment.timestamp() * 1000)


def moment(stored: int) -> datetime:
    return datetime.fromtimestamp(stored / 1000, UTC)
