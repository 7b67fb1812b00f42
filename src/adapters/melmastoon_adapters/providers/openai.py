"""OpenAI's Chat Completions, and the servers that speak it: llama.cpp, Ollama, vLLM and others."""

from typing import Any

import attrs
from yarl import URL

from melmastoon_adapters.providers import failures, schemas
from melmastoon_adapters.providers.answers import WRONG_SHAPE, Answer, cannot_take, count, with_options
from melmastoon_adapters.providers.registry import WHICHEVER
from melmastoon_adapters.providers.transport import JSON, Transport
from melmastoon_core.inference.models import (
    AttemptFailed,
    Failure,
    Media,
    Message,
    Model,
    ModelRequest,
    Reply,
    TextSink,
    Usage,
)
from melmastoon_core.json_values import JsonObject

BASE_URL = "https://api.openai.com/v1"

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}
_FAILURES: dict[str | None, Failure] = {
    "length": Failure.TRUNCATED,
    "content_filter": Failure.BLOCKED,
    "error": Failure.SERVER_ERROR,
    "abort": Failure.SERVER_ERROR,
}


class OpenAi:
    def __init__(self, transport: Transport, key: str | None, base_url: str | None, *, local: bool = False) -> None:
        self._transport = transport
        self._base = URL(base_url or BASE_URL)
        self._url = self._base / "chat/completions"
        self._headers = {**JSON, "Authorization": f"Bearer {key}"} if key else JSON
        self._local = local
        # Ollama ignores the newer name, and would write without end.
        self._limit_field = "max_tokens" if local else "max_completion_tokens"
        self._reductions = schemas.Reductions(schemas.LOCAL if local else schemas.OPENAI)
        self._loaded: str | None = None

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        messages = [_message(each) for each in request.messages]
        body: JsonObject = {
            "model": await self._whichever() if self._local and model.id == WHICHEVER else model.id,
            "messages": messages,
            self._limit_field: request.max_output_tokens,
        }
        if reduced := self._reductions.of(request.output_format):
            assert request.output_format is not None
            described: JsonObject = {"name": request.output_format.name, "strict": True, "schema": reduced.schema}
            if on_text is not None and reduced.original is not None:
                # Strict mode writes null for each field left out, and what a stream has sent cannot be mended.
                described |= {"strict": False, "schema": reduced.original}
                reduced = attrs.evolve(reduced, original=None)
            body["response_format"] = (
                {"type": "json_schema", "json_schema": described} if reduced.schema else {"type": "json_object"}
            )
            if reduced.instruction:
                _instruct(messages, reduced.instruction)
        if request.tools:
            body |= _tools(request)
        if on_text is not None:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.sampling:
            body = request.sampling | body
        with_options(body, model.options)
        try:
            return await _Completion().fetch(self._transport, self._url, self._headers, body, reduced, on_text)
        except AttemptFailed as error:
            if error.failure is Failure.MODEL_NOT_FOUND:
                self._loaded = None
            raise

    async def check(self) -> None:
        await self._listed()

    async def _listed(self) -> list[str]:
        listed = await self._transport.json(self._base / "models", self._headers)
        try:
            return [str(each["id"]) for each in listed["data"] or ()]
        except WRONG_SHAPE:
            raise failures.unreadable() from None

    async def _whichever(self) -> str:
        if self._loaded is None:
            try:
                names = await self._listed()
            except AttemptFailed as error:
                if error.failure is not Failure.MODEL_NOT_FOUND:
                    raise
                names = []  # A server with no list serves one model, under any name.
            self._loaded = next((name for name in names if "embed" not in name.lower()), WHICHEVER)
        return self._loaded


def _message(message: Message) -> JsonObject:
    sent: JsonObject = {"role": message.role, "content": message.text}
    if message.media:
        sent["content"] = [{"type": "text", "text": message.text}, *map(_attachment, message.media)]
    if message.tool_calls:
        sent["content"] = message.text or None
        sent["tool_calls"] = [
            {"id": _plain_id(each.id), "type": "function", "function": {"name": each.name, "arguments": each.arguments}}
            for each in message.tool_calls
        ]
    if message.tool_call_id:
        sent["tool_call_id"] = _plain_id(message.tool_call_id)
    return sent


def _plain_id(call_id: str) -> str:
    """OpenAI takes 40 characters. A longer id is Gemini's, whose start is unique and whose rest is a signature."""
    return call_id[:40]


def _attachment(media: Media) -> JsonObject:
    inline = f"data:{media.mime_type};base64,{media.data}"
    if media.mime_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": inline}}
    if media.mime_type == "application/pdf":
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": inline}}
    if audio_format := _AUDIO_FORMATS.get(media.mime_type):
        return {"type": "input_audio", "input_audio": {"data": media.data, "format": audio_format}}
    raise cannot_take(media.mime_type)


def _instruct(messages: list[JsonObject], instruction: str) -> None:
    """Many chat templates allow one system message, in first place."""
    if messages and messages[0]["role"] == "system":
        messages[0]["content"] += f"\n\n{instruction}"
    else:
        messages.insert(0, {"role": "system", "content": instruction})


def _tools(request: ModelRequest) -> JsonObject:
    functions = ({"name": t.name, "description": t.description, "parameters": t.parameters} for t in request.tools)
    fields: JsonObject = {"tools": [{"type": "function", "function": each} for each in functions]}
    if choice := request.tool_choice:
        general = choice in ("auto", "none", "required")
        fields["tool_choice"] = choice if general else {"type": "function", "function": {"name": choice}}
    return fields


class _Completion(Answer):
    refused = False

    def take(self, event: JsonObject) -> None:
        self.name_model(event.get("model"))
        if usage := event.get("usage"):
            self.usage = _usage(usage)
        if not (choices := event.get("choices")):
            return
        choice = choices[0]
        if finish := choice.get("finish_reason"):
            self.finish = str(finish)
        if (part := choice.get("delta")) is None and (part := choice.get("message")) is not None:
            self.finish, self.closed = self.finish or "stop", True
        if not part:
            return
        if text := part.get("content"):
            self.add_text(text)
        if part.get("refusal"):
            self.refused = True
        if calls := part.get("tool_calls"):
            self._take_calls(calls)

    def _take_calls(self, calls: list[Any]) -> None:
        for position, call in enumerate(calls):
            function = call.get("function") or {}
            index = call.get("index", call.get("id") or position)
            if index not in self.calls:
                self.calls[index] = (str(call.get("id") or f"call_{index}"), str(function["name"]), [])
            self.calls[index][2].append("" + (function.get("arguments") or ""))

    def failure(self) -> Failure | None:
        return Failure.REFUSED if self.refused else _FAILURES.get(self.finish)


def _usage(usage: JsonObject) -> Usage:
    prompt, output = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    if not (details := usage.get("prompt_tokens_details")):
        return Usage(input_tokens=prompt, output_tokens=output)
    read, written = count(details.get("cached_tokens")), count(details.get("cache_write_tokens"))
    plain = max(0, prompt - read - written)
    return Usage(input_tokens=plain, cache_read_tokens=read, cache_write_tokens=written, output_tokens=output)
