"""What a caller expects of a table, and what it gets."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import attrs

from melmastoon_core.errors import InvalidInput

Kind = Literal["text", "integer", "number", "money", "date", "time", "moment", "flag", "list"]
DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]


@attrs.frozen
class Column:
    """A required column must be there, with a value in every row. Of two headings that match, the earlier name wins."""

    name: str
    kind: Kind = "text"
    aliases: Sequence[str] = attrs.field(default=(), kw_only=True)
    required: bool = attrs.field(default=True, kw_only=True)
    of: Kind = attrs.field(default="text", kw_only=True)

    @property
    def value_kind(self) -> Kind:
        return self.of if self.kind == "list" else self.kind


@attrs.frozen
class Reading:
    """The user's answers to what a file leaves open."""

    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None


class Row(dict[str, Any]):
    __slots__ = ("line", "source")

    def __init__(self, source: str, line: int) -> None:
        self.source = source
        self.line = line

    def fault(self, message: str) -> InvalidInput:
        return InvalidInput(f"{self.source}, line {self.line}: {message}")


class Rows(list[Row]):
    unused: Sequence[str] = ()
    """The headings of the columns that were left out."""


def folded(heading: str) -> str:
    """`Check-in (local)` and `check_in` are one heading."""
    return "".join(
        filter(str.isalnum, re.sub(r"[(\[][^(\[]*?[)\]]", "", unicodedata.normalize("NFKC", heading)))
    ).casefold()
