"""What a row must satisfy. Each fault here would otherwise show only in live requests, or never."""

import re
from collections.abc import Iterator
from typing import Any

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.schema_fields import Shape
from melmastoon_core.catalog.steps import Step, StepKind
from melmastoon_core.catalog.store import Shipped
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.inference.models import ModelKind, Models
from melmastoon_core.inference.ports import Compiler
from melmastoon_core.inference.requests import MAX_TIMEOUT_MS
from melmastoon_core.knowledge.namespaces import owner_of
from melmastoon_core.prompts.version import PromptContent
from melmastoon_core.reviews.policy import Condition

INTERNAL = "internal."

_KEY = re.compile(r"[a-z][a-z0-9_.-]{0,99}")
_RECORDED_WITHOUT_A_ROW = ("openai.chat", "chat.external")
_MAX_STEPS = 8
_MAX_REVIEW_HOURS = 90 * 24
_JSON_TYPES = {bool: {"boolean"}, int: {"integer", "number"}, float: {"integer", "number"}, str: {"string"}}


def key_problems(key: str) -> Iterator[Problem]:
    if not _KEY.fullmatch(key):
        yield Problem("key", "must be a lower-case letter, then up to 99 of those, digits, dots, dashes or underscores")
    elif key.startswith(INTERNAL) or key in _RECORDED_WITHOUT_A_ROW:
        yield Problem("key", "is reserved")


def path_problems(capability: Capability, content: PromptContent, *, has_code: bool = False) -> Iterator[Problem]:
    """A policy whose path leads nowhere would hold nothing, or everything."""
    shapes = {"inputs": Shape.of(content.input_schema), "output": Shape.of(content.output_schema)}
    if has_code:
        shapes["facts"] = Shape.of({})

    def at(path: str) -> Shape | None:
        first, *rest = path.split(".")
        return shapes[first].at(rest) if first in shapes and rest else None

    wanted = []
    if policy := capability.review_policy:
        wanted += [("reviewPolicy.per", path) for path in policy.per]
        if policy.when is not None:
            wanted.append(("reviewPolicy.when.path", policy.when.path))
            if (shape := at(policy.when.path)) and (fault := _value_fault(policy.when, shape)):
                yield Problem("reviewPolicy.when.value", fault)
    if capability.retrieval is not None:
        wanted.append(("retrieval.query", f"inputs.{capability.retrieval.query}"))
    if capability.stream_field is not None:
        wanted.append(("streamField", f"output.{capability.stream_field}"))
    for field, path in wanted:
        if at(path) is None:
            yield Problem(field, f"{path!r} is no field of the schemas; a path starts with inputs. or output.")


def _value_fault(when: Condition, shape: Shape) -> str | None:
    if when.op == "in" and not isinstance(when.value, list):
        return "must be a list, to go with `in`"
    values: list[Any] = when.value if when.op == "in" else [when.value]
    for value in values:
        if shape.types and shape.types.isdisjoint(_JSON_TYPES.get(type(value), shape.types)):
            return f"must be of the type of {when.path}, which is {' or '.join(sorted(shape.types))}"
    return None


@attrs.frozen
class CheckCapability:
    models: Models
    shipped: Shipped
    compiler: Compiler

    def __call__(self, capability: Capability, content: PromptContent) -> None:
        """`content` has passed the linter."""
        problems = [
            *self._chain(capability),
            *limit_problems(capability),
            *path_problems(capability, content, has_code=self.shipped.has_code(capability)),
        ]
        if capability.example is not None:
            problems += [
                each.under("example") for each in self.compiler.validator(content.input_schema)(capability.example)
            ]
        if problems:
            raise InvalidInput("The capability is not valid.", problems)

    def _chain(self, capability: Capability) -> Iterator[Problem]:
        if len(capability.fallback_chain) >= _MAX_STEPS:
            yield Problem("fallbackChain", f"may have {_MAX_STEPS - 1} steps at most")
            return
        names = {"primaryModel": capability.primary_model}
        names |= {f"fallbackChain.{n}": name for n, name in enumerate(capability.fallback_chain) if name != "none"}
        for field, name in names.items():
            try:
                fault = self._step_fault(capability, Step.parse(name), field == "primaryModel", field == [*names][-1])
            except InvalidInput as error:
                fault = error.problems[0].message if error.problems else error.detail
            if fault:
                yield Problem(field, fault)

    def _step_fault(self, capability: Capability, step: Step, first: bool, last: bool) -> str | None:
        if step.kind in (StepKind.MANUAL, StepKind.QUEUE):
            if first and step.kind is StepKind.QUEUE:
                return "queue needs a step before it"
            return None if last else f"{step.name} ends a chain, so it must come last"
        if step.kind is StepKind.METHOD and step.name not in self.shipped.methods(capability):
            return f"there is no local method {step.name!r}; only a capability's folder can bring one"
        if model := step.name if step.kind is StepKind.MODEL else step.explained_by:
            self.models.resolve(model)
            if self.models.kind_of(model) is not ModelKind.LANGUAGE and not self.shipped.has_code(capability):
                return f"{model} is no language model, so it cannot follow a prompt"
        return None


def limit_problems(capability: Capability) -> Iterator[Problem]:
    ranges: list[tuple[str, float, float, float]] = [
        ("latencyTargetMs", capability.latency_target_ms, 1, MAX_TIMEOUT_MS),
        ("timeoutMs", capability.timeout_ms, 1, MAX_TIMEOUT_MS),
        ("maxOutputTokens", capability.max_output_tokens, 1, 200_000),
        ("cachePolicy.ttlSeconds", capability.cache_policy.ttl_seconds, 0, 30 * 86_400),
    ]
    names = {
        "displayName": capability.display_name,
        "boundedContext": capability.bounded_context,
        "edgeModel": capability.edge_model,
        "evalSuiteId": capability.eval_suite_id,
    }
    if policy := capability.review_policy:
        names["reviewPolicy.key"] = policy.key
        ranges.append(("reviewPolicy.timeoutHours", policy.timeout_hours, 0.0001, _MAX_REVIEW_HOURS))
        if policy.first is not None:
            ranges.append(("reviewPolicy.first", policy.first, 1, 1_000_000))
        elif policy.per:
            yield Problem("reviewPolicy.per", "goes only with `first`")
    if retrieval := capability.retrieval:
        ranges.append(("retrieval.limit", retrieval.limit, 1, 50))
        ranges.append(("retrieval.namespaces.length", len(retrieval.namespaces), 1, 10))
        for namespace in retrieval.namespaces:
            try:
                owner_of(namespace, capability.tenant_id)
            except InvalidInput as error:
                yield Problem("retrieval.namespaces", error.problems[0].message)
    for field, value, least, most in ranges:
        if not least <= value <= most:
            yield Problem(field, f"must be between {least} and {most}")
    for field, name in names.items():
        if name is not None and not 1 <= len(name) <= 200:
            yield Problem(field, "must have 1 to 200 characters")
