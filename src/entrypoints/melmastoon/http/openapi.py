"""The OpenAPI document, worked out from the route table."""

import functools
import inspect
import re
from collections.abc import Iterable
from importlib.metadata import version
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import attrs
from aiohttp import web
from pydantic import BaseModel, Field, TypeAdapter, create_model

from melmastoon.http.routing import Route
from melmastoon_adapters.codec import camel
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject

_REFERENCE = "#/components/schemas/{model}"
_OPTIONAL = Field(default_factory=lambda: None)


@attrs.frozen
class ErrorDetail:
    code: str
    status: int
    detail: str
    retriable: bool
    request_id: str
    errors: list[Problem]


@attrs.frozen
class Error:
    error: ErrorDetail


def document(routes: Iterable[Route]) -> JsonObject:
    components: JsonObject = {}

    def content(kind: Any) -> JsonObject:
        schema = TypeAdapter(described(kind)).json_schema(ref_template=_REFERENCE)
        components.update(schema.pop("$defs", {}))
        return {"application/json": {"schema": schema}}

    paths: dict[str, JsonObject] = {}
    for route in routes:
        hints = route.hints
        summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
        answer = route.returns or hints.get("return")
        success: JsonObject = {"description": "Done."}
        if answer is not NoneType and not (inspect.isclass(answer) and issubclass(answer, web.StreamResponse)):
            success["content"] = content(answer)
        operation = {
            "operationId": camel(route.handler.__name__),
            "tags": [route.group.tag],
            "summary": summary,
            "description": description,
            "security": [] if route.auth == "open" else [{route.auth: []}],
            "parameters": [*_path_parameters(route), *_query_parameters(hints.get("query"), components)],
            "responses": {
                "204" if answer is NoneType else str(route.status): success,
                "default": {"description": "An error.", "content": content(Error)},
            },
        }
        if "body" in hints:
            operation["requestBody"] = {"required": True, "content": content(hints["body"])}
        paths.setdefault(re.sub(r":[^}]*}", "}", route.path), {})[route.method.lower()] = operation
    bearer = {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Melmastoon", "version": version("melmastoon")},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"staff": bearer, "customer": bearer}},
    }


def _path_parameters(route: Route) -> list[JsonObject]:
    text = {"type": "string", "minLength": 1}
    return [{"name": name, "in": "path", "required": True, "schema": text} for name in route.path_parameters]


def _query_parameters(model: type[BaseModel] | None, components: JsonObject) -> list[JsonObject]:
    if model is None:
        return []
    schema = model.model_json_schema(ref_template=_REFERENCE)
    components.update(schema.get("$defs", {}))
    return [
        {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": field}
        for name, field in schema["properties"].items()
    ]


def described(kind: Any, parameter: Any = Any) -> Any:
    """The type with each core value replaced by a pydantic model of its JSON form."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, TypeVar):
        return described(parameter)
    if attrs.has(origin or kind):
        return _model(origin or kind, *arguments)
    if origin in (Union, UnionType):
        return Union[tuple(described(each, parameter) for each in arguments)]  # noqa: UP007
    if origin in (list, tuple, dict, frozenset):
        return origin[tuple(described(each, parameter) for each in arguments)]
    return kind


@functools.cache
def _model(cls: Any, parameter: Any = Any) -> Any:
    fields: Any = {
        camel(field.name): (described(field.type, parameter), Field() if field.default is attrs.NOTHING else _OPTIONAL)
        for field in attrs.fields(cls)
    }
    name = cls.__name__ if parameter is Any else f"{parameter.__name__}{cls.__name__}"
    return create_model(name, __doc__=cls.__doc__, **fields)
