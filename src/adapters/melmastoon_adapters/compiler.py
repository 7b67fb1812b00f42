"""JSON Schema through jsonschema-rs, and Mustache through mystace."""

from itertools import islice
from typing import Any

import jsonschema_rs
import orjson
from mystace import MustacheRenderer
from mystace.exceptions import MystaceError

from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.inference.ports import Template, Validator
from melmastoon_core.json_values import JsonObject

_MAX_PROBLEMS = 20
_MAX_MESSAGE_CHARS = 300


class SchemasAndTemplates:
    def validator(self, schema: JsonObject) -> Validator:
        try:
            compiled = jsonschema_rs.Draft202012Validator(
                schema,
                validate_formats=True,
                offline=True,
                # Linear time, whatever pattern an admin writes.
                pattern_options=jsonschema_rs.RegexOptions(),
                # Messages reach logs and callers, so they never quote the value.
                mask="the value",
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            path = _dotted(getattr(error, "instance_path", ()))
            message = getattr(error, "message", str(error))[:_MAX_MESSAGE_CHARS]
            raise InvalidInput("This is not a usable JSON Schema.", [Problem(path, message)]) from None

        def problems(value: Any) -> list[Problem]:
            try:
                if compiled.is_valid(value):
                    return []
                return [_problem(error) for error in islice(compiled.iter_errors(value), _MAX_PROBLEMS)]
            except ValueError as error:
                return [Problem("", f"is not plain JSON: {error}")]

        return problems

    def template(self, source: str) -> Template:
        try:
            render = MustacheRenderer.from_template(source).render
        except MystaceError as error:
            raise InvalidInput("This is not a usable Mustache template.", [Problem("", str(error))]) from None
        return lambda variables: render(variables, _as_text, str)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _problem(error: jsonschema_rs.ValidationError) -> Problem:
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
        return Problem(_dotted([*error.instance_path, error.kind.property]), "is required")
    return Problem(_dotted(error.instance_path), error.message[:_MAX_MESSAGE_CHARS].removeprefix("the value "))


def _dotted(path: Any) -> str:
    return ".".join(map(str, path))
