"""The static linter with the libraries that it needs, for the internal capabilities' folders to name."""

import functools
from collections.abc import Iterator

import orjson

from melmastoon_adapters.compiler import SchemasAndTemplates
from melmastoon_core.capabilities.internal_prompt_lint.rules import PromptLintRules
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.inference.ports import Validator
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.lint.static import StaticLinter


class _AdminsSchemas(SchemasAndTemplates):
    """A schema must satisfy the reference implementation too, so that it means the same to our callers' tools."""

    def validator(self, schema: JsonObject) -> Validator:
        _check_schema(orjson.dumps(schema))
        return super().validator(schema)


@functools.lru_cache(maxsize=32)
def _check_schema(text: bytes) -> None:
    import jsonschema
    import referencing

    reference = jsonschema.Draft202012Validator
    fault = next(
        reference(reference.META_SCHEMA, registry=referencing.Registry()).iter_errors(orjson.loads(text)), None
    )
    if fault is not None:
        path = ".".join(map(str, fault.absolute_path))
        raise InvalidInput("This is not a usable JSON Schema.", [Problem(path, fault.message[:200])])


def _personal_data(text: str) -> Iterator[tuple[str, int, int]]:
    try:
        from melmastoon_adapters.privacy.detect import find_personal_data
    except ModuleNotFoundError:
        return iter(())

    return ((str(each.type), each.start, each.end) for each in find_personal_data(text))


LINTER = StaticLinter(_AdminsSchemas(), _personal_data)


class LintRules(PromptLintRules):
    def __init__(self) -> None:
        super().__init__(LINTER)


def static_report(job: Job) -> JsonObject:
    """Nothing to add: the rules put the static findings into every report, this one too."""
    return {"severity": "pass", "findings": []}
