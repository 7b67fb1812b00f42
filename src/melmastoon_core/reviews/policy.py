"""When an output must be seen by a person before anyone else gets it."""

import operator
from collections.abc import Callable
from typing import Any, Literal

import attrs

from melmastoon_core.json_values import JsonObject, lookup

Comparison = Literal["eq", "ne", "gt", "gte", "lt", "lte", "in"]

_COMPARE: dict[Comparison, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "in": lambda found, allowed: found in allowed,
}


@attrs.frozen(kw_only=True)
class Condition:
    """`path` starts with `inputs`, `output` or `facts`."""

    path: str
    op: Comparison = "eq"
    value: Any = True

    def holds(self, data: JsonObject) -> bool:
        """A missing or mistyped value cannot be shown to be safe, so a person looks, unless the rule is `ne null`."""
        found = lookup(data, self.path)
        if found is None and self.value is not None:
            return True
        try:
            return _COMPARE[self.op](found, self.value)
        except TypeError:
            return True


@attrs.frozen(kw_only=True)
class ReviewPolicy:
    """With nothing but a key, it holds every output. `when` and `first` each narrow that."""

    key: str
    when: Condition | None = None
    first: int | None = None
    """Hold until this many outputs with the same `per` values have been approved."""
    per: tuple[str, ...] = ()
    timeout_hours: float = 24
