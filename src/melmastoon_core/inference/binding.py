"""A capability bound to one prompt version, compiled once: how to ask a model, and how to judge any answer."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Protocol

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, MelmastoonError, Problem
from melmastoon_core.inference.errors import InvalidInputs, InvalidOutput
from melmastoon_core.inference.json_in_text import FieldStream, json_in
from melmastoon_core.inference.models import (
    Media,
    Message,
    Model,
    ModelKind,
    ModelRequest,
    OutputFormat,
    Reply,
    TextSink,
)
from melmastoon_core.inference.plan import PlannedStep
from melmastoon_core.inference.ports import Compiler
from melmastoon_core.inference.schema_marks import (
    MEDIA,
    PERSONAL,
    marked_paths,
    replaced,
    texts_in,
    values_at,
    without_read_only,
)
from melmastoon_core.json_values import Json, JsonObject
from melmastoon_core.prompts.version import PromptContent, PromptVersion

EXPLANATION = "explanation"
"""The output field that a model fills when it explains a method's result."""

_MAX_PROBLEMS = 20
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


class Task(Protocol):
    """What one model call is for."""

    def request(self, job: Job, model: Model) -> ModelRequest: ...

    def read(self, job: Job, reply: Reply) -> JsonObject:
        """The valid output in a reply. Raises InvalidOutput."""

    def stream(self, sink: TextSink) -> TextSink | None:
        """What turns the model's raw pieces into the text that a caller may see early."""


class Binding:
    def __init__(
        self,
        capability: Capability,
        prompt: PromptVersion,
        rules: Rules,
        steps: Sequence[PlannedStep],
        compiler: Compiler,
        json: Json,
    ) -> None:
        self.capability = capability
        self.prompt = prompt
        self.rules = rules
        self.steps = tuple(steps)
        self._json = json
        content = prompt.content
        asked_for = without_read_only(content.output_schema)
        self._has_computed_fields = asked_for != content.output_schema
        self._computed = content.output_schema.get("properties", {}).keys() - asked_for.get("properties", {}).keys()
        self._format = OutputFormat(re.sub(r"[^\w-]", "_", capability.key, flags=re.ASCII)[:64], asked_for)
        self._input_problems = compiler.validator(content.input_schema)
        self._output_problems = compiler.validator(content.output_schema)
        self._draft_problems = compiler.validator(asked_for) if self._has_computed_fields else self._output_problems
        self._render = compiler.template(content.user_template)
        self._personal = marked_paths(content.input_schema, PERSONAL)
        self._media = marked_paths(content.input_schema, MEDIA)
        self._stream_field = None if capability.review_policy else capability.stream_field or _only_text_field(content)

    def check_inputs(self, inputs: JsonObject) -> None:
        problems = self._input_problems(inputs) or list(self.rules.check_inputs(inputs))
        if problems:
            raise InvalidInputs(
                f"The inputs do not fit {self.capability.key}.",
                [problem.under("inputs") for problem in problems[:_MAX_PROBLEMS]],
            )

    def without_media(self, inputs: JsonObject) -> JsonObject:
        """Images and audio reach a model as attachments, and are stored only while a review or a queue needs them."""
        for path in self._media:
            inputs = replaced(inputs, path, lambda media: {**media, "data": ""} if isinstance(media, dict) else media)
        return inputs

    def request(self, job: Job, model: Model) -> ModelRequest:
        request = self._request(job, model, self.rules.variables(job), self._format)
        if not (model.local and request.messages and job.passages):
            return request
        # The least relevant are last, so the others keep their numbers.
        jobs = (attrs.evolve(job, passages=job.passages[:-count]) for count in range(1, len(job.passages)))
        whole = request.messages[-1]
        shorter = (attrs.evolve(whole, text=self._user_text(each, self.rules.variables(each))) for each in jobs)
        return attrs.evolve(request, abridged=(whole, *shorter))

    def explanation_request(self, job: Job, model: Model, result: JsonObject) -> ModelRequest:
        variables = self.rules.explanation_variables(job, result)
        return self._request(job, model, variables, _EXPLANATION_FORMAT)

    def read(self, job: Job, reply: Reply) -> JsonObject:
        draft = self.parse(reply)
        if self._computed and isinstance(draft, dict):
            # A model has no say in the fields that we compute, whatever it volunteers.
            draft = {name: value for name, value in draft.items() if name not in self._computed}
        output = self.accept(job, draft)
        if problems := list(self.rules.check_model_output(job, output)):
            raise self._invalid(problems)
        return output

    def parse(self, reply: Reply) -> Any:
        try:
            return json_in(reply.text, self._json)
        except MelmastoonError as error:
            raise self._invalid([Problem("", error.detail)]) from None

    def accept(self, job: Job, draft: Any) -> JsonObject:
        """The finished output, if `draft` passes the schema and the rules. Raises InvalidOutput."""
        if not isinstance(draft, dict):
            raise self._invalid([Problem("", "must be a JSON object")])
        # A method or a reviewer may hand in the computed fields too.
        if (problems := self._draft_problems(draft)) and (
            not self._has_computed_fields or self._output_problems(draft)
        ):
            raise self._invalid(problems)
        try:
            output = self.rules.finish(job, draft)
        except InvalidInput as error:
            raise self._invalid(list(error.problems) or [Problem("", error.detail)]) from None
        problems = self._output_problems(output) if output is not draft or self._has_computed_fields else []
        if problems := problems or list(self.rules.check_output(job, output)):
            raise self._invalid(problems)
        return output

    def stream(self, sink: TextSink) -> TextSink | None:
        return FieldStream(self._stream_field, sink) if self._stream_field else None

    def _invalid(self, problems: list[Problem]) -> InvalidOutput:
        return InvalidOutput(
            f"The output does not fit {self.capability.key}.",
            [problem.under("output") for problem in problems[:_MAX_PROBLEMS]],
        )

    def _request(self, job: Job, model: Model, variables: JsonObject, output_format: OutputFormat) -> ModelRequest:
        personal: tuple[str, ...] = ()
        media: tuple[Media, ...] = ()
        if self._personal:
            marked = (value for path in self._personal for value in values_at(job.inputs, path))
            personal = tuple(dict.fromkeys(text for value in marked for text in texts_in(value) if text.strip()))
        limit = self.capability.max_output_tokens
        if model.kind is not ModelKind.LANGUAGE:
            return ModelRequest(messages=(), task=variables, personal=personal, max_output_tokens=limit)
        if self._media:
            attached = (value for path in self._media for value in values_at(job.inputs, path) if value)
            media = tuple(Media(each["mimeType"], each["data"]) for each in attached)
        return ModelRequest(
            messages=(*self._preamble, Message("user", self._user_text(job, variables), media)),
            output_format=output_format,
            max_output_tokens=limit,
            personal=personal,
        )

    def _user_text(self, job: Job, variables: JsonObject) -> str:
        if self._media:
            variables = self.without_media(variables)
        if self.capability.retrieval is not None:
            sources = [
                {"number": number, "title": passage.title, "heading": passage.heading, "text": passage.text}
                for number, passage in enumerate(job.passages, 1)
            ]
            variables = {"sources": sources, **variables}
        return self._render(variables)

    @cached_property
    def _preamble(self) -> tuple[Message, ...]:
        """The system message and the examples, which are the same in every request."""
        messages = [Message("system", system_text(self.prompt.content))]
        for example in self.prompt.content.few_shot:
            job = Job(tenant_id=self.capability.tenant_id, inputs=example.input, now=_ANY_TIME)
            messages.append(Message("user", self._user_text(job, self.rules.variables(job))))
            messages.append(Message("assistant", self._json.dumps(example.output).decode()))
        return tuple(messages)


_EXPLANATION_FORMAT = OutputFormat(
    EXPLANATION,
    {
        "type": "object",
        "properties": {EXPLANATION: {"type": "string"}},
        "required": [EXPLANATION],
        "additionalProperties": False,
    },
)


def system_text(content: PromptContent) -> str:
    parts = [content.system.strip()]
    if content.metadata.tone:
        parts.append(f"Tone: {content.metadata.tone}.")
    if content.metadata.locale_targets:
        parts.append(f"Readers use these locales: {', '.join(content.metadata.locale_targets)}.")
    if content.safety_hints:
        parts.append("\n".join(["Safety rules:", *(f"- {hint}" for hint in content.safety_hints)]))
    return "\n\n".join(parts)


def _only_text_field(content: PromptContent) -> str | None:
    fields = content.output_schema.get("properties", {})
    texts = [name for name, field in fields.items() if isinstance(field, dict) and field.get("type") == "string"]
    return texts[0] if len(texts) == 1 else None
