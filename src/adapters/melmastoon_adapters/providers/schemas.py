"""Each provider takes another part of JSON Schema, so each gets a reduced copy. The core checks against the whole."""

import contextlib
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

import attrs
import orjson

from melmastoon_core.inference.models import OutputFormat
from melmastoon_core.json_values import JsonObject

# Not `email` or `ipv4`: a model held to those would invent an address in place of copying a masked one's placeholder.
_FORMATS = frozenset({"date-time", "time", "date", "duration", "hostname", "uuid"})
_RANGES = frozenset({"minimum", "maximum"})
_EXACT_RANGES = frozenset({"exclusiveMinimum", "exclusiveMaximum", "multipleOf"})
_COUNTS = frozenset({"minItems", "maxItems"})
_LIMITS = _RANGES | _EXACT_RANGES | _COUNTS | {"minLength", "maxLength", "pattern", "format", "uniqueItems"}
_MAX_NODES = 5000


@attrs.frozen(kw_only=True)
class Dialect:
    limits: frozenset[str]
    """The limits that it enforces. The others are told to the model in the field's description."""
    formats: frozenset[str] = _FORMATS
    closed: bool = False
    """An object must list all its properties, and every value must have a type."""
    all_required: bool = False
    recursion: bool = False
    max_depth: int = 32
    max_optional: int = _MAX_NODES
    max_unions: int = _MAX_NODES
    max_enum_values: int = 100_000
    tells_model: bool = True
    """The provider shows the schema to the model. A local server only constrains the tokens."""


GEMINI = Dialect(limits=_RANGES | _COUNTS, formats=frozenset({"date-time", "date", "time"}))
ANTHROPIC = Dialect(limits=frozenset(), formats=_FORMATS | {"uri"}, closed=True, max_optional=24, max_unions=16)
# Patterns stay out: OpenAI rejects the whole request over a construct that its own engine lacks.
OPENAI = Dialect(
    limits=_RANGES | _EXACT_RANGES | _COUNTS,
    closed=True,
    all_required=True,
    recursion=True,
    max_depth=10,
    max_enum_values=1000,
)
# llama-server answers 500 to `\d` in a pattern and to a large length or count.
LOCAL = Dialect(limits=_RANGES, formats=frozenset(), recursion=True, tells_model=False)


@attrs.frozen
class Reduced:
    schema: orjson.Fragment | None
    """Serialised. None where the dialect cannot say it, as with a map of free keys."""
    instruction: str
    """What the system message must add for the model to know the schema."""
    original: JsonObject | None = None
    """Set where optional fields had to become nullable."""

    def undo(self, text: str) -> str:
        """The answer without the nulls that stand for fields left out."""
        if self.original is None or "null" not in text:
            return text
        try:
            return orjson.dumps(_without_nulls(orjson.loads(text), [self.original], self.original)).decode()
        except (orjson.JSONDecodeError, orjson.JSONEncodeError, RecursionError):
            return text


class Reductions:
    """Remembers a reduced copy for as long as its prompt version lives."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._known: WeakKeyDictionary[OutputFormat, Reduced] = WeakKeyDictionary()

    def of(self, output_format: OutputFormat | None) -> Reduced | None:
        if output_format is None:
            return None
        if (reduced := self._known.get(output_format)) is None:
            reduced = self._known[output_format] = reduce(output_format.schema, self._dialect)
        return reduced


def reduce(schema: JsonObject, dialect: Dialect) -> Reduced:
    reducer = _Reducer(schema, dialect)
    try:
        copy = orjson.Fragment(orjson.dumps(reducer.whole()))
    # A caller's own schema may be malformed. The model can still be shown it.
    except (_Inexpressible, AttributeError, TypeError, RecursionError):
        return Reduced(None, _instruction(schema))
    nullable = dialect.all_required and reducer.optional
    return Reduced(copy, "" if dialect.tells_model else _instruction(schema), schema if nullable else None)


def _instruction(schema: JsonObject) -> str:
    return f"Answer with one JSON value that fits this JSON Schema, and nothing else:\n{orjson.dumps(schema).decode()}"


class _Inexpressible(Exception):
    pass


class _Reducer:
    """References are written out in place, but for those that recur."""

    def __init__(self, root: JsonObject, dialect: Dialect) -> None:
        self._root = root
        self._dialect = dialect
        self._recurring: list[str] = []
        self.optional = self._unions = self._nodes = self._enum_values = 0

    def whole(self) -> JsonObject:
        dialect = self._dialect
        copy = self._node(self._root, ("#",), 0)
        definitions = {}
        for number, ref in enumerate(self._recurring):  # It grows while it is read.
            definitions[f"d{number}"] = self._node(_target(self._root, ref), (ref,), 0)
        if (
            (dialect.all_required and copy.get("type") != "object")
            or self.optional > dialect.max_optional
            or self._unions > dialect.max_unions
            or self._enum_values > dialect.max_enum_values
        ):
            raise _Inexpressible
        return {**copy, "$defs": definitions} if definitions else copy

    def _node(self, node: Any, refs: tuple[str, ...], depth: int) -> JsonObject:
        self._nodes += 1
        if self._nodes > _MAX_NODES or depth > self._dialect.max_depth:
            raise _Inexpressible
        node = node if isinstance(node, dict) else {}
        if (ref := node.get("$ref")) in refs:
            return self._recur(ref)
        if ref or "allOf" in node:
            return self._node(self._merged(node), (*refs, ref) if ref else refs, depth)
        kinds = _kinds(node)
        branches = node.get("anyOf") or node.get("oneOf")
        if branches and "properties" not in node and all(_kinds(each) or "$ref" in each for each in branches):
            self._unions += 1
            return {"anyOf": [self._node(each, refs, depth) for each in branches], **self._limits(node)}
        # Beside properties, branches only narrow the object, unless they bring properties of their own.
        widened = any(
            name not in node.get("properties", ())
            for each in (*(branches or ()), node.get("then"), node.get("else"))
            if isinstance(each, dict)
            for name in each.get("properties", ())
        )
        if widened or (self._dialect.closed and not kinds):
            raise _Inexpressible
        self._unions += len(kinds) > 1
        copy: JsonObject = {"type": kinds[0] if len(kinds) == 1 else kinds} if kinds else {}
        copy |= self._limits(node)
        if "object" in kinds:
            copy |= self._object(node, refs, depth + 1)
        if "array" in kinds:
            if "prefixItems" in node:
                raise _Inexpressible
            copy["items"] = self._node(node.get("items"), refs, depth + 1)
        return copy

    def _object(self, node: JsonObject, refs: tuple[str, ...], depth: int) -> JsonObject:
        dialect = self._dialect
        properties = {name: self._node(each, refs, depth) for name, each in node.get("properties", {}).items()}
        required = node.get("required", [])
        others = node.get("additionalProperties")
        if "patternProperties" in node or any(name not in properties for name in required):
            raise _Inexpressible
        if others not in (False, None) or (others is None and not properties):
            if dialect.closed:
                raise _Inexpressible
            others = self._node(others, refs, depth) or True
        optional = [name for name in properties if name not in required]
        self.optional += len(optional)
        if dialect.all_required:
            required = list(properties)
            for name in optional:
                properties[name] = {"anyOf": [*properties[name].get("anyOf", [properties[name]]), {"type": "null"}]}
        return {"properties": properties, "required": required, "additionalProperties": others or False}

    def _limits(self, node: JsonObject) -> JsonObject:
        dialect = self._dialect
        kept = {key: value for key, value in node.items() if key in dialect.limits}
        if node.get("format") in dialect.formats:
            kept["format"] = node["format"]
        told = {key: value for key, value in node.items() if key in _LIMITS and key not in kept}
        if values := _values(node):
            self._enum_values += len(values)
            (kept if all(type(each) in (str, int, float) for each in values) else told)["enum"] = values
        notes = [node.get("description") or node.get("title"), orjson.dumps(told).decode() if told else None]
        if description := " ".join(filter(None, notes)):
            kept["description"] = description
        return kept

    def _merged(self, node: JsonObject) -> JsonObject:
        """The node with its reference, or else its `allOf`, folded in."""
        key = "$ref" if "$ref" in node else "allOf"
        parts = [_target(self._root, node[key])] if key == "$ref" else node[key]
        merged: JsonObject = {}
        for part in (*parts, {name: value for name, value in node.items() if name != key}):
            if "$ref" in part and "$ref" in merged:
                part = {**_target(self._root, part["$ref"]), **{k: v for k, v in part.items() if k != "$ref"}}
            for name, value in part.items():
                if name == "properties":
                    known = merged.get(name, {})
                    value = known | {k: {"allOf": [known[k], v]} if k in known else v for k, v in value.items()}
                elif name == "required":
                    value = list(dict.fromkeys([*merged.get(name, ()), *value]))
                elif name == "allOf":
                    value = [*merged.get(name, ()), *value]
                merged[name] = value
        return merged

    def _recur(self, ref: str) -> JsonObject:
        if not self._dialect.recursion:
            raise _Inexpressible
        if ref not in self._recurring:
            self._recurring.append(ref)
        return {"$ref": f"#/$defs/d{self._recurring.index(ref)}"}


_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def _values(node: JsonObject) -> list[Any]:
    return [node["const"]] if "const" in node else node.get("enum", [])


def _kinds(node: JsonObject) -> list[str]:
    if kind := node.get("type"):
        return [kind] if isinstance(kind, str) else kind
    if values := _values(node):
        return list(dict.fromkeys(_TYPE_NAMES.get(type(each), "null") for each in values))
    return ["object"] if "properties" in node else ["array"] if "items" in node else []


def _target(root: JsonObject, ref: str) -> Any:
    anchor, *keys = unquote(ref).split("/")
    node: Any = root if anchor == "#" else None
    for key in keys:
        node = node.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    if not isinstance(node, dict):
        raise _Inexpressible
    return node


def _applying(nodes: list[Any], root: JsonObject) -> list[JsonObject]:
    """The nodes, with all that they refer to or branch into."""
    found: dict[int, JsonObject] = {}
    waiting = list(nodes)
    while waiting:
        if isinstance(node := waiting.pop(), dict) and id(node) not in found:
            found[id(node)] = node
            waiting += [each for key in ("allOf", "anyOf", "oneOf") for each in node.get(key, ())]
            if "$ref" in node:
                # A reference by anchor, in a branch that only narrows, was not sent either.
                with contextlib.suppress(_Inexpressible):
                    waiting.append(_target(root, node["$ref"]))
    return list(found.values())


def _without_nulls(value: Any, nodes: list[Any], root: JsonObject) -> Any:
    if not isinstance(value, dict | list):
        return value
    nodes = _applying(nodes, root)
    if isinstance(value, list):
        items = [node.get("items") for node in nodes]
        return [_without_nulls(item, items, root) for item in value]
    kept = {}
    for name, member in value.items():
        fields = [node.get("properties", {}).get(name) for node in nodes]
        if member is not None or any("null" in _kinds(each) for each in _applying(fields, root)):
            kept[name] = _without_nulls(member, fields, root)
    return kept
