"""Which fields a JSON Schema declares, so that a placeholder or a policy's path can be checked without data."""

from collections.abc import Iterable
from typing import Any, Self

import attrs

from melmastoon_core.json_values import JsonObject, lookup

_ANNOTATIONS = ("title", "description", "examples", "$comment")


@attrs.frozen
class Shape:
    """A place in the data, with every subschema that may describe it. With none, anything may be there."""

    root: JsonObject
    nodes: tuple[JsonObject, ...]

    @classmethod
    def of(cls, schema: JsonObject) -> Self:
        return cls(schema, _branches(schema, [schema]))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for node in self.nodes for name in node.get("properties", ())))

    @property
    def types(self) -> set[str]:
        given = (node.get("type", ()) for node in self.nodes)
        return {name for each in given for name in ([each] if isinstance(each, str) else each)}

    def items(self) -> "Shape":
        """What a member of this list is; the place itself if it is no list."""
        if "array" not in self.types:
            return self
        return self._of(each for node in self.nodes for each in (node.get("items"), *node.get("prefixItems", ())))

    def field(self, name: str) -> "Shape | None":
        if declared := [node["properties"][name] for node in self.nodes if name in node.get("properties", ())]:
            return self._of(declared)
        if name.isdecimal() and "array" in self.types:
            return self.items()
        rest = [
            each
            for node in self.nodes
            for each in (node.get("additionalProperties"), *node.get("patternProperties", {}).values())
            if isinstance(each, dict)
        ]
        closed = self.names or any("enum" in node or node.get("additionalProperties") is False for node in self.nodes)
        return self._of(rest) if rest or (not closed and (not self.types or "object" in self.types)) else None

    def at(self, names: Iterable[str]) -> "Shape | None":
        shape: Shape | None = self
        for name in names:
            shape = shape and shape.field(name)
        return shape

    def _of(self, nodes: Iterable[Any]) -> "Shape":
        return Shape(self.root, _branches(self.root, nodes))


def _branches(root: JsonObject, nodes: Iterable[Any]) -> tuple[JsonObject, ...]:
    found: dict[int, JsonObject] = {}
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict) and id(node) not in found:
            found[id(node)] = node
            waiting += in_place(root, node)
    return tuple(found.values())


def in_place(root: JsonObject, node: JsonObject) -> list[Any]:
    """The subschemas that describe the same value as `node`."""
    others = [
        *node.get("allOf", ()),
        *node.get("anyOf", ()),
        *node.get("oneOf", ()),
        node.get("then"),
        node.get("else"),
    ]
    if isinstance(ref := node.get("$ref"), str):
        others.append(root if ref == "#" else lookup(root, ref.removeprefix("#/").replace("/", ".")))
    return others


def without_annotations(schema: Any, *, names: bool = False) -> Any:
    """What is left decides which values pass. With `names`, the keys are fields, which may be called `title`."""
    if isinstance(schema, list):
        return [without_annotations(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: without_annotations(value, names=not names and key in ("properties", "$defs"))
        for key, value in schema.items()
        if names or key not in _ANNOTATIONS
    }
