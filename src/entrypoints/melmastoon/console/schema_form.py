"""A form for any object that has a JSON Schema: a field for each property, and JSON for what has no simpler form."""

import base64
import re
from typing import Any, Literal

import attrs
import orjson
from aiohttp import web

from melmastoon.console.visit import Visit
from melmastoon_core.inference.schema_marks import MEDIA, referenced
from melmastoon_core.json_values import JsonObject

Kind = Literal["line", "text", "number", "choice", "lines", "file", "json"]
_LONG_TEXT_CHARS = 70
_PREFIX = "field."
_LINE_END = re.compile(r"\r\n?")


@attrs.frozen(kw_only=True)
class Field:
    name: str
    kind: Kind
    description: str
    required: bool
    nullable: bool
    options: dict[str, Any]
    """For a choice: each value by the text that stands for it."""

    @property
    def input_name(self) -> str:
        return _PREFIX + self.name

    def shown(self, value: Any) -> str:
        if value is None or self.kind == "file":
            return ""
        if self.kind == "lines":
            return "\n".join(map(str, value))
        return _as_json(value) if self.kind == "json" else _as_text(value)

    def read(self, visit: Visit, earlier: Any) -> Any:
        text = visit.text(self.input_name)
        match self.kind:
            case "file":
                upload = visit.form.get(self.input_name)
                if not isinstance(upload, web.FileField):
                    return earlier
                return {"mimeType": upload.content_type, "data": base64.b64encode(upload.file.read()).decode()}
            case _ if earlier is not None and text == _LINE_END.sub("\n", self.shown(earlier)):
                return earlier  # Untouched, so it must not count as an edit over a detail of its spelling.
            case "lines":
                return visit.lines(self.input_name) or ([] if self.required else None)
            case _ if not text.strip():
                return None
            case "choice":
                return self.options.get(text, text)
            case "number":
                number = visit.number(self.input_name)
                return int(number) if number is not None and number.is_integer() else number
            case "json":
                return visit.json(self.input_name)
            case _:
                return text


@attrs.frozen
class SchemaForm:
    schema: JsonObject
    value: JsonObject

    @property
    def fields(self) -> list[Field]:
        fields = []
        for name, declared in self.schema.get("properties", {}).items():
            field = self._resolved(declared)
            if not field.get("readOnly"):
                types = _types(field)
                options = [True, False] if types - {"null"} == {"boolean"} else field.get("enum", [])
                fields.append(
                    Field(
                        name=name,
                        kind="choice" if options else self._kind(field, self.value.get(name)),
                        description=field.get("description", ""),
                        required=name in self.schema.get("required", ()),
                        nullable="null" in types or None in options,
                        options={_as_text(option): option for option in options if option is not None},
                    )
                )
        return fields

    def read(self, visit: Visit) -> Any:
        """A schema that names no properties is edited as JSON, whole. What it does not name stays as it was."""
        if not self.fields:
            return visit.json("whole")
        values = ((field, field.read(visit, self.value.get(field.name))) for field in self.fields)
        typed = {field.name: value for field, value in values if value is not None or self._keeps_null(field)}
        return typed | {name: value for name, value in self.value.items() if name not in self.schema["properties"]}

    def is_untouched(self, edited: Any) -> bool:
        names = [field.name for field in self.fields]
        return all(edited.get(name) == self.value.get(name) for name in names) if names else edited == self.value

    def _keeps_null(self, field: Field) -> bool:
        return field.nullable and (field.required or field.name in self.value)

    def _kind(self, field: JsonObject, value: Any) -> Kind:
        types = _types(field) - {"null"}
        if field.get(MEDIA):
            return "file"
        if "string" in types and types <= {"string", "number", "integer"}:
            is_short = field.get("maxLength", 1000) <= 200 or {"pattern", "format"} & field.keys()
            is_long = isinstance(value, str) and (len(value) > _LONG_TEXT_CHARS or "\n" in value)
            return "text" if is_long or not (is_short or value) else "line"
        if types and types <= {"number", "integer"}:
            return "number"
        if types == {"array"} and _types(self._resolved(field.get("items"))) == {"string"}:
            each_one_line = all(str(item).splitlines() == [item] for item in value or ())
            return "lines" if each_one_line else "json"
        return "json"

    def _resolved(self, field: Any) -> JsonObject:
        if not isinstance(field, dict):
            return {}
        target = referenced(self.schema, field["$ref"]) if "$ref" in field else None
        return {**target, **field} if isinstance(target, dict) else field


def _types(field: JsonObject) -> set[str]:
    declared = field.get("type", [])
    return {declared} if isinstance(declared, str) else set(declared)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _as_json(value: Any) -> str:
    """A list has an item a line, which reads like the table that it usually is."""
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join(f" {orjson.dumps(item).decode()}" for item in value) + "\n]"
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()
