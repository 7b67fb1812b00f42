"""A conversation that the caller wrote, sent to the model that it names, under the same limits and record."""

import functools
from collections.abc import Sequence

import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.rules import Job
from melmastoon_core.catalog.steps import StepKind
from melmastoon_core.errors import InvalidInput, MelmastoonError, NotFound, Problem
from melmastoon_core.inference.chain import Chain, model_answer
from melmastoon_core.inference.errors import ChainExhausted, InvalidOutput
from melmastoon_core.inference.json_in_text import json_in
from melmastoon_core.inference.models import (
    Failure,
    Model,
    ModelKind,
    ModelRequest,
    Models,
    Reply,
    TextSink,
    ToolCall,
)
from melmastoon_core.inference.plan import PlannedStep
from melmastoon_core.inference.ports import Compiler, Validator
from melmastoon_core.inference.provenance import Status
from melmastoon_core.inference.recorder import Recorder
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.inference.run import Run
from melmastoon_core.json_values import Json, JsonObject
from melmastoon_core.rate_limit import RateLimit

_TIMEOUT_MS = 300_000


class ModelNotFound(NotFound):
    """The name is no language model of a configured provider."""

    code = "MELMASTOON.AI.MODEL_NOT_FOUND"


class CompleteChat:
    """The output is `{content, toolCalls, finishReason}`. It is never cached: a caller may want another sample."""

    def __init__(
        self, models: Models, rate_limit: RateLimit, chain: Chain, recorder: Recorder, compiler: Compiler, json: Json
    ) -> None:
        self._models = models
        self._rate_limit = rate_limit
        self._chain = chain
        self._recorder = recorder
        self._json = json
        # Clients written for OpenAI name a model without its provider.
        self._by_bare_id = {model.id: model for model in reversed(self.listed().values())}
        self._validator = functools.lru_cache(maxsize=256)(lambda form: compiler.validator(form.schema))

    def listed(self) -> dict[str, Model]:
        return {name: model for name, model in self._models.available().items() if model.kind is ModelKind.LANGUAGE}

    async def __call__(
        self, request: InferenceRequest, models: Sequence[str], asked: ModelRequest, on_text: TextSink | None = None
    ) -> Result:
        """`request.inputs` is what goes on record, and `models` are tried in turn."""
        request.actor.require(Role.CALLER)
        await self._rate_limit.take(request.actor.tenant_id)
        steps = [PlannedStep(StepKind.MODEL, model.name, model) for model in map(self._model, models)]
        task = _Conversation(asked, self._validator(asked.output_format) if asked.output_format else None, self._json)
        run = self._recorder.begin(request, _TIMEOUT_MS, on_text)
        return await self._recorder.once(run, lambda: self._answer(run, task, steps))

    async def _answer(self, run: Run, task: "_Conversation", steps: list[PlannedStep]) -> Result:
        try:
            answer = await self._chain(run, task, steps)
        except ChainExhausted:
            # In this protocol a token limit is how callers ask for a short text, and `length` tells them of the cut.
            name, last = run.failures[-1]
            if (
                last.failure is not Failure.TRUNCATED
                or task.problems is not None
                or not (last.partial and last.partial.text)
            ):
                raise
            model = next(step.model for step in steps if step.model and step.name == name)
            output = {"content": last.partial.text, "toolCalls": [], "finishReason": "length"}
            answer = model_answer(model, output, fallback=name != steps[0].name)
        inputs = run.job.inputs
        if any(message.media for message in task.asked.messages):
            inputs = {"messages": [{"role": each.role, "content": each.text} for each in task.asked.messages]}
        return await self._recorder.end(run, Status.COMPLETED, answer, inputs=inputs)

    def _model(self, name: str) -> Model:
        try:
            model = self._models.resolve(name)
        except InvalidInput:
            model = self._by_bare_id.get(name)
        if model is None or model.kind is not ModelKind.LANGUAGE:
            raise ModelNotFound(f"{name[:100]!r} is no language model of a configured provider. /v1/models lists them.")
        return model


@attrs.frozen
class _Conversation:
    asked: ModelRequest
    problems: Validator | None
    json: Json

    def request(self, job: Job, model: Model) -> ModelRequest:
        return self.asked

    def read(self, job: Job, reply: Reply) -> JsonObject:
        content: str | None = reply.text
        try:
            calls = [self._checked(call) for call in reply.tool_calls]
            if calls:
                content = content or None
            elif self.problems is not None:
                value = json_in(reply.text, self.json)
                if problems := self.problems(value):
                    raise InvalidOutput("The answer breaks the schema.", [each.under("output") for each in problems])
                if not (reply.text.startswith("{") and reply.text.endswith("}")):
                    content = self.json.dumps(value).decode()
        except InvalidOutput:
            raise
        except MelmastoonError as error:
            raise InvalidOutput(error.detail, [Problem("output", error.detail)]) from None
        return {"content": content, "toolCalls": calls, "finishReason": "tool_calls" if calls else "stop"}

    def stream(self, sink: TextSink) -> TextSink:
        return sink

    def _checked(self, call: ToolCall) -> JsonObject:
        if call.name not in (tool.name for tool in self.asked.tools):
            raise InvalidOutput("It called a tool that was not offered.", [Problem("output.toolCalls", "no such tool")])
        self.json.loads(call.arguments or "{}")
        return {"id": call.id, "name": call.name, "arguments": call.arguments or "{}"}
