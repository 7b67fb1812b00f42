"""OpenAI's Chat Completions, as callers send it and expect it back."""

import functools
import re
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field

from melmastoon.http.errors import error_body
from melmastoon_adapters.codec import to_wire
from melmastoon_core.errors import InvalidInput, MelmastoonError
from melmastoon_core.inference.models import Media, Message, ModelRequest, OutputFormat, Tool, ToolCall
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject

DEFAULT_MAX_TOKENS = 4096
MAX_SCHEMA_BYTES = 200_000
# Each is read on the event loop, and a body of the allowed size could hold 700,000.
MAX_MESSAGES = 10_000
MAX_TOOLS = 1000
_DATA_URL = re.compile(r"data:([\w.+/-]+);base64,")
_ANY_OBJECT = OutputFormat("json", {"type": "object"})
_SAMPLING = ("temperature", "top_p", "stop", "seed", "presence_penalty", "frequency_penalty", "reasoning_effort")


class _Wire(BaseModel):
    # Clients send fields that mean nothing here, such as `user` and `store`.
    model_config = ConfigDict(strict=True, extra="ignore", defer_build=True)


class TextPart(_Wire):
    type: Literal["text"]
    text: str


class ImageUrl(_Wire):
    url: str


class ImagePart(_Wire):
    type: Literal["image_url"]
    image_url: ImageUrl


class Audio(_Wire):
    data: str
    format: Literal["wav", "mp3"]


class AudioPart(_Wire):
    type: Literal["input_audio"]
    input_audio: Audio


class FunctionCall(_Wire):
    name: str
    arguments: str


class ChatToolCall(_Wire):
    id: str
    function: FunctionCall


class ChatTurn(_Wire):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Annotated[TextPart | ImagePart | AudioPart, Field(discriminator="type")]] | None = None
    tool_calls: list[ChatToolCall] | None = None
    tool_call_id: str | None = None


class Function(_Wire):
    name: str
    description: str | None = None
    parameters: JsonObject | None = None


class ChatTool(_Wire):
    type: Literal["function"]
    function: Function


class NamedSchema(_Wire):
    name: str = Field("output", pattern=r"^[A-Za-z0-9_-]{1,64}$")
    schema_: JsonObject = Field(alias="schema")


class ResponseFormat(_Wire):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(_Wire):
    include_usage: bool = False


class ChatBody(_Wire):
    model: str
    fallbacks: list[str] = Field(default_factory=list, max_length=5, description="Models to try after `model`.")
    messages: list[ChatTurn] = Field(min_length=1, max_length=MAX_MESSAGES)
    tools: list[ChatTool] | None = Field(None, max_length=MAX_TOOLS)
    tool_choice: Literal["auto", "none", "required"] | ChatTool | None = None
    response_format: ResponseFormat | None = None
    max_completion_tokens: int | None = Field(None, gt=0, le=1_000_000)
    max_tokens: int | None = Field(None, gt=0, le=1_000_000)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: str | list[str] | None = None
    seed: int | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None

    def model_request(self) -> ModelRequest:
        choice = self.tool_choice
        return ModelRequest(
            messages=tuple(_message(turn, index) for index, turn in enumerate(self.messages)),
            max_output_tokens=self.max_completion_tokens or self.max_tokens or DEFAULT_MAX_TOKENS,
            output_format=_output_format(self.response_format),
            tools=tuple(_tool(tool.function) for tool in self.tools or ()),
            tool_choice=choice.function.name if isinstance(choice, ChatTool) else choice,
            sampling={name: value for name in _SAMPLING if (value := getattr(self, name)) is not None} or None,
        )


def _message(turn: ChatTurn, index: int) -> Message:
    parts = turn.content if isinstance(turn.content, list) else ()
    text = (
        turn.content if isinstance(turn.content, str) else "\n".join(p.text for p in parts if isinstance(p, TextPart))
    )
    if turn.role == "tool" and not turn.tool_call_id:
        raise InvalidInput.at(f"messages.{index}.tool_call_id", "is required")
    return Message(
        "system" if turn.role == "developer" else turn.role,
        text,
        tuple(_media(part, index) for part in parts if not isinstance(part, TextPart)),
        tuple(ToolCall(id=c.id, name=c.function.name, arguments=c.function.arguments) for c in turn.tool_calls or ()),
        turn.tool_call_id,
    )


def _media(part: ImagePart | AudioPart, index: int) -> Media:
    if isinstance(part, AudioPart):
        return Media("audio/wav" if part.input_audio.format == "wav" else "audio/mpeg", part.input_audio.data)
    if (head := _DATA_URL.match(part.image_url.url)) is None:
        raise InvalidInput.at(f"messages.{index}.content", "an image must be a base64 data: URL; no address is fetched")
    return Media(head[1], part.image_url.url[head.end() :])


def _tool(function: Function) -> Tool:
    parameters = function.parameters or {"type": "object", "properties": {}}
    return Tool(name=function.name, description=function.description or "", parameters=parameters)


def _output_format(asked: ResponseFormat | None) -> OutputFormat | None:
    if asked is None or asked.type == "text":
        return None
    if asked.type == "json_object":
        return _ANY_OBJECT
    if asked.json_schema is None:
        raise InvalidInput.at("response_format.json_schema", "is required")
    schema = orjson.dumps(asked.json_schema.schema_)
    if len(schema) > MAX_SCHEMA_BYTES:
        raise InvalidInput.at("response_format.json_schema.schema", f"may be {MAX_SCHEMA_BYTES:,} bytes at most")
    return _shared_format(asked.json_schema.name, schema)


@functools.lru_cache(maxsize=128)
def _shared_format(name: str, schema: bytes) -> OutputFormat:
    """The same object for the same schema, so that it is compiled and reduced once."""
    return OutputFormat(name, orjson.loads(schema))


class Completion:
    """Writes one answer, whole or in chunks."""

    def __init__(self, request_id: str, created: int, body: ChatBody) -> None:
        self._head = {"id": f"chatcmpl-{request_id}", "created": created, "model": body.model}
        self._with_usage = bool(body.stream_options and body.stream_options.include_usage)
        self._around_text: list[bytes] = []
        """What every chunk after the first has before and after its text."""

    def whole(self, result: Result) -> JsonObject:
        message, finish_reason = _answer(result)
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        return {**self._head, "object": "chat.completion", "choices": [choice], **_record(result), **_usage(result)}

    def piece(self, text: str) -> bytes:
        if self._around_text:
            return orjson.dumps(text).join(self._around_text)
        empty = self._chunk(choices=[{"index": 0, "delta": {"content": ""}, "finish_reason": None}])
        self._around_text = empty.rsplit(b'""', 1)
        return self._chunk(
            choices=[{"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": None}]
        )

    def end(self, result: Result) -> bytes:
        message, finish_reason = _answer(result)
        if self._around_text:
            del message["content"], message["role"]
        for index, call in enumerate(message.get("tool_calls", ())):
            call["index"] = index
        chunks = [self._chunk(choices=[{"index": 0, "delta": message, "finish_reason": None}])] if message else []
        chunks.append(
            self._chunk(choices=[{"index": 0, "delta": {}, "finish_reason": finish_reason}], **_record(result))
        )
        if self._with_usage:
            chunks.append(self._chunk(choices=[], **_usage(result)))
        return b"".join([*chunks, b"data: [DONE]\n\n"])

    def failure(self, error: MelmastoonError) -> bytes:
        return b"data: %b\n\n" % orjson.dumps(openai_error_body(error))

    def _chunk(self, **fields: Any) -> bytes:
        return b"data: %b\n\n" % orjson.dumps({**self._head, "object": "chat.completion.chunk", **fields})


def _answer(result: Result) -> tuple[JsonObject, str]:
    assert result.output is not None
    message = {"role": "assistant", "content": result.output["content"]}
    if calls := result.output["toolCalls"]:
        message["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
            for call in calls
        ]
    return message, result.output["finishReason"]


def _record(result: Result) -> JsonObject:
    return {"provenance": to_wire(result.provenance)}


def _usage(result: Result) -> JsonObject:
    tokens_in, tokens_out = result.provenance.tokens_in, result.provenance.tokens_out
    return {
        "usage": {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    }


def openai_error_body(error: MelmastoonError) -> JsonObject:
    """Ours, with the fields that OpenAI's clients read."""
    body = error_body(error)["error"]
    kind = "invalid_request_error" if body["status"] < 500 else "api_error"
    message = " ".join([body["detail"], *(f"{each['path']}: {each['message']}" for each in body["errors"])])
    return {"error": {**body, "message": message, "type": kind, "param": None}}
