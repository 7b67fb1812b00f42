"""JSON, and the core's values as camelCase JSON. Stores, events and HTTP all use this one form."""

import functools
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs
import cattrs
import orjson
from cattrs.cols import homogenous_tuple_structure_factory
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.v import format_exception

from melmastoon_core.errors import InvalidInput, Malformed, Problem, TooLarge
from melmastoon_core.json_values import MAX_NESTING, JsonObject

T = TypeVar("T")


class Orjson:
    def dumps(self, value: Any) -> bytes:
        try:
            return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
        except orjson.JSONEncodeError as error:
            raise InvalidInput(f"The input cannot be written as JSON: {error}.") from None

    def loads(self, data: bytes | str) -> Any:
        return parse(data)


def parse(data: bytes | str) -> Any:
    """For JSON from outside."""
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if error.msg == "depth limit exceeded":
            raise TooLarge(_TOO_DEEP) from None
        raise Malformed(f"This is not JSON: {error.msg} at line {error.lineno}, column {error.colno}.") from None
    brackets = data.count(b"{") + data.count(b"[") if isinstance(data, bytes) else data.count("{") + data.count("[")
    if brackets > MAX_NESTING:
        _check_nesting(value)
    return value


def _check_nesting(value: Any) -> None:
    # orjson refuses to write past a depth of its own, so wrapping the value makes that our limit, at C speed.
    for _ in range(_ORJSON_MAX_NESTING - MAX_NESTING):
        value = [value]
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise TooLarge(_TOO_DEEP) from None


_ORJSON_MAX_NESTING = 254
_TOO_DEEP = f"JSON may nest {MAX_NESTING} levels at most."


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


@functools.lru_cache(64)
def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _renamed(cls: Any) -> dict[str, Any]:
    return {field.name: override(rename=camel(field.name)) for field in attrs.fields(cls)}


def _exactly(kind: type) -> Any:
    def structure(value: Any, _: Any) -> Any:
        if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
            raise TypeError("the wrong type")
        return value

    return structure


def _object(cls: Any) -> Any:
    structure = make_dict_structure_fn(cls, _converter, _cattrs_forbid_extra_keys=True, **_renamed(cls))
    return _only(dict, structure)


def _only(kinds: Any, structure: Callable[[Any, Any], Any]) -> Any:
    """Left alone, cattrs reads the text "abc" as a list of three letters, and "1" as a number."""

    def checked(value: Any, kind: Any) -> Any:
        if not isinstance(value, kinds) or isinstance(value, bool):
            raise TypeError("the wrong type")
        return structure(value, kind)

    return checked


def _is_any_length_tuple(kind: Any) -> bool:
    return get_origin(kind) is tuple and get_args(kind)[-1:] == (...,)


def _fault(error: BaseException, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return f"must be one of {', '.join(map(str, get_args(kind)))}"
    return format_exception(error, kind)


_converter = cattrs.Converter(unstruct_collection_overrides={tuple: list})
_converter.register_unstructure_hook_factory(
    attrs.has, lambda cls: make_dict_unstructure_fn(cls, _converter, **_renamed(cls))
)
_converter.register_structure_hook_factory(attrs.has, _object)
_converter.register_structure_hook_factory(
    _is_any_length_tuple,
    lambda kind: _only(list | tuple, homogenous_tuple_structure_factory(kind, _converter)),
)
_converter.register_structure_hook_func(lambda kind: kind is float, _only(int | float, lambda value, _: float(value)))
_converter.register_unstructure_hook(datetime, iso)
_converter.register_structure_hook(datetime, lambda text, _: datetime.fromisoformat(text))
_converter.register_unstructure_hook(date, date.isoformat)
_converter.register_structure_hook(date, lambda text, _: date.fromisoformat(text))
_converter.register_unstructure_hook_func(lambda kind: kind == JsonObject, lambda value: value)
_converter.register_structure_hook_func(lambda kind: kind == JsonObject, _exactly(dict))
for _kind in (str, int, bool):
    _converter.register_structure_hook_func(lambda kind, exact=_kind: kind is exact, _exactly(_kind))  # type: ignore[misc]


def to_wire(value: Any) -> Any:
    return _converter.unstructure(value)


def from_wire(data: Any, cls: type[T]) -> T:
    """Raises InvalidInput, naming each field at fault."""
    try:
        return _converter.structure(data, cls)
    except (cattrs.BaseValidationError, ValueError, TypeError) as error:
        faults = (fault.rpartition(" @ $") for fault in cattrs.transform_error(error, format_exception=_fault))
        problems = [Problem(".".join(map(camel, re.findall(r"[^.\[\]]+", path))), text) for text, _, path in faults]
        raise InvalidInput("The input is not valid.", problems) from None


def patched(value: T, changes: JsonObject) -> T:
    """A copy with the given fields replaced, each as a whole."""
    return from_wire({**to_wire(value), **changes}, type(value))


def dump(value: Any) -> str:
    """For a store."""
    return orjson.dumps(to_wire(value)).decode()


def load(text: str, cls: type[T]) -> T:
    return _converter.structure(orjson.loads(text), cls)
