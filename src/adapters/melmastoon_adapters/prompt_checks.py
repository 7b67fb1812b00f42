"""The static linter with the libraries that it needs, for the internal capabilities' folders to name."""

import functools
from collections.abc import Iterator

import orjson

from melmastoon_adapters.codec import from_wire
from melmastoon_adapters.compiler import SchemasAndTemplates
from melmastoon_core.capabilities.internal_capability_register_assist.rules import RegisterAssistRules
from melmastoon_core.capabilities.internal_prompt_lint.rules import PromptLintRules
from melmastoon_core.catalog.definition import CapabilityDefinition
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
    from melmastoon_adapters.privacy.detect import find_personal_data

    return ((str(each.type), each.start, each.end) for each in find_personal_data(text))


LINTER = StaticLinter(_AdminsSchemas(), _personal_data)


def read_definition(draft: JsonObject) -> CapabilityDefinition:
    return from_wire(draft, CapabilityDefinition)


class AssistRules(RegisterAssistRules):
    def __init__(self) -> None:
        super().__init__(LINTER, read_definition)


class LintRules(PromptLintRules):
    def __init__(self) -> None:
        super().__init__(LINTER)


def static_report(job: Job) -> JsonObject:
    """Nothing to add: the rules put the static findings into every report, this one too."""
    return {"severity": "pass", "findings": []}
