"""Checks of the lists in a capability's inputs and outputs."""

from collections.abc import Container, Iterator, Sequence

from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject


def repeated(items: Sequence[JsonObject], path: str, *fields: str) -> Iterator[Problem]:
    seen = set()
    for index, item in enumerate(items):
        if (key := tuple(item[field] for field in fields)) in seen:
            yield Problem(f"{path}.{index}.{fields[0]}", f"{' and '.join(key)} is listed twice")
        seen.add(key)


def unknown(items: Sequence[JsonObject], path: str, field: str, known: Container[str], among: str) -> Iterator[Problem]:
    """The field may hold a name, or a list or a map of names."""
    for index, item in enumerate(items):
        value = item.get(field, ())
        for name in [value] if isinstance(value, str) else value:
            if name not in known:
                yield Problem(f"{path}.{index}.{field}", f"{name} is not among {among}")
