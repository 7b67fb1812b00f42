import json

import jsonschema
import orjson
import pytest

from melmastoon_adapters.providers import schemas

NODE = {"type": "object", "properties": {"name": {"type": "string"}, "next": {"$ref": "#/$defs/node"}}}
CASES = [
    ({"properties": {"a": {"const": "x"}, "b": {"enum": [1, None]}}, "required": ["a", "b"]}, {"a": "x", "b": None}),
    (
        {"allOf": [{"properties": {"a": {"type": "integer"}}}, {"properties": {"b": {"const": True}}}]},
        {"a": 1, "b": True},
    ),
    ({"properties": {"a": {"oneOf": [{"type": "string"}, {"type": "number"}]}}}, {"a": 1.5}),
    ({"properties": {"pattern": {"type": "string", "format": "email"}}}, {"pattern": "[EMAIL_1]"}),
]


def reduced(schema, dialect):
    return json.loads(orjson.dumps(schemas.reduce(schema, dialect).schema))


@pytest.mark.parametrize("dialect", [schemas.GEMINI, schemas.ANTHROPIC, schemas.OPENAI, schemas.LOCAL])
@pytest.mark.parametrize(("schema", "answer"), CASES)
def test_a_reduced_schema_still_admits_a_right_answer(dialect, schema, answer):
    copy = reduced(schema, dialect)
    jsonschema.validate(answer, copy, format_checker=jsonschema.FormatChecker())
    assert not any(f'"{word}":' in json.dumps(copy) for word in ("allOf", "oneOf", "const"))


def test_only_the_nulls_that_strict_mode_forced_are_dropped():
    item = {"properties": {"left": {"type": "string"}, "kept": {"type": ["string", "null"]}}}
    schema = {"properties": {"items": {"items": item}}, "required": ["items"]}
    answer = {"items": [{"left": None, "kept": None}]}
    jsonschema.validate(answer, reduced(schema, schemas.OPENAI))
    assert json.loads(schemas.reduce(schema, schemas.OPENAI).undo(json.dumps(answer))) == {"items": [{"kept": None}]}


def test_recursion_is_kept_where_it_is_allowed_and_told_elsewhere():
    schema = {"properties": {"first": {"$ref": "#/$defs/node"}}, "$defs": {"node": NODE}}
    jsonschema.validate({"first": {"name": "a", "next": {"name": "b", "next": None}}}, reduced(schema, schemas.OPENAI))
    assert reduced(schema, schemas.ANTHROPIC) is None
    assert "#/$defs/node" in schemas.reduce(schema, schemas.ANTHROPIC).instruction
