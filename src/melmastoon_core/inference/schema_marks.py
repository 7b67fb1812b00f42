"""The marks that our schemas carry beyond validation: `x-personal`, `x-media` and `readOnly`."""

from collections.abc import Callable, Iterator
from typing import Any

from melmastoon_core.json_values import JsonObject

PERSONAL = "x-personal"
MEDIA = "x-media"

Path = tuple[str | None, ...]
"""Property names; None stands for every item of an array or a map."""

_MAX_DEPTH = 12


def marked_paths(schema: JsonObject, mark: str) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(_marked(schema, schema, mark, (), ())))


def _marked(node: Any, root: JsonObject, mark: str, path: Path, refs: tuple[str, ...]) -> Iterator[Path]:
    if not isinstance(node, dict) or len(path) > _MAX_DEPTH:
        return
    if node.get(mark) is True:
        yield path
        return
    # A definition that refers to itself is followed a few levels, which is as deep as real data goes.
    if (ref := node.get("$ref")) and refs.count(ref) < 3:
        yield from _marked(referenced(root, ref), root, mark, path, (*refs, ref))
    for name, child in node.get("properties", {}).items():
        yield from _marked(child, root, mark, (*path, name), refs)
    members = (*node.get("prefixItems", ()), *node.get("patternProperties", {}).values())
    for child in (node.get("items"), node.get("additionalProperties"), *members):
        yield from _marked(child, root, mark, (*path, None), refs)
    branches = (*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ()))
    for child in (*branches, node.get("then"), node.get("else")):
        yield from _marked(child, root, mark, path, refs)


def referenced(root: JsonObject, ref: str) -> Any:
    node: Any = root
    for key in ref.split("/")[1:]:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def values_at(value: Any, path: Path) -> Iterator[Any]:
    if not path:
        yield value
    elif path[0] is None:
        for item in _members(value):
            yield from values_at(item, path[1:])
    elif isinstance(value, dict) and path[0] in value:
        yield from values_at(value[path[0]], path[1:])


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str | int) and not isinstance(value, bool):
        yield str(value)
    for member in _members(value):
        yield from texts_in(member)


def _members(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def replaced(value: Any, path: Path, change: Callable[[Any], Any]) -> Any:
    """A copy with `change` applied to whatever lies at `path`."""
    if not path:
        return change(value)
    if isinstance(value, dict):
        return {k: replaced(v, path[1:], change) if path[0] in (k, None) else v for k, v in value.items()}
    if isinstance(value, list) and path[0] is None:
        return [replaced(item, path[1:], change) for item in value]
    return value


def without_read_only(schema: Any) -> Any:
    """The schema that a model is asked to fill: the fields that we compute are left out."""
    if isinstance(schema, list):
        return [without_read_only(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {keyword: without_read_only(value) for keyword, value in schema.items()}
    if isinstance(properties := copy.get("properties"), dict):
        computed = {name for name, field in properties.items() if isinstance(field, dict) and field.get("readOnly")}
        copy["properties"] = {name: field for name, field in properties.items() if name not in computed}
        if isinstance(copy.get("required"), list):
            copy["required"] = [name for name in copy["required"] if name not in computed]
    return copy
