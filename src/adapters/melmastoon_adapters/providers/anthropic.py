"""Anthropic's Messages API."""

import re

import orjson
from yarl import URL

from melmastoon_adapters.providers import schemas
from melmastoon_adapters.providers.answers import Answer, arguments_of, cannot_take, count, stops, with_options
from melmastoon_adapters.providers.transport import JSON, Transport
from melmastoon_core.inference.models import Failure, Media, Message, Model, ModelRequest, Reply, TextSink, Usage
from melmastoon_core.json_values import JsonObject

ORIGIN = "https://api.anthropic.com"

_BLOCK_TYPES = {
    **dict.fromkeys(("image/jpeg", "image/png", "image/gif", "image/webp"), "image"),
    "application/pdf": "document",
}
_FAILURES: dict[str | None, Failure] = {
    "max_tokens": Failure.TRUNCATED,
    "model_context_window_exceeded": Failure.TRUNCATED,
    "pause_turn": Failure.TRUNCATED,
    "refusal": Failure.REFUSED,
}


class Anthropic:
    def __init__(self, transport: Transport, key: str | None, origin: str | None) -> None:
        self._transport = transport
        self._base = URL(origin or ORIGIN) / "v1"
        self._url = self._base / "messages"
        self._headers = {**JSON, "anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
        self._reductions = schemas.Reductions(schemas.ANTHROPIC)

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        system = [each.text for each in request.messages if each.role == "system"]
        body: JsonObject = {"model": model.id, "max_tokens": request.max_output_tokens, "messages": _turns(request)}
        if reduced := self._reductions.of(request.output_format):
            system.append(reduced.instruction)
            if reduced.schema:
                body["output_config"] = {"format": {"type": "json_schema", "schema": reduced.schema}}
        if request.tools:
            body["tools"] = [
                {
                    "name": each.name,
                    "description": each.description,
                    "input_schema": {"type": "object"} | each.parameters,
                }
                for each in request.tools
            ]
            # Current models answer 400 to a forced tool choice, so they are asked in words.
            if request.tool_choice == "none":
                body["tool_choice"] = {"type": "none"}
            elif request.tool_choice not in (None, "auto"):
                tool = "one of the tools" if request.tool_choice == "required" else f"the tool {request.tool_choice}"
                system.append(f"You must answer by calling {tool}.")
        if instructions := "\n\n".join(filter(None, system)):
            body["system"] = instructions
        if sampling := request.sampling:
            body |= {name: sampling[name] for name in ("temperature", "top_p", "top_k") if name in sampling}
            if sequences := stops(sampling):
                body["stop_sequences"] = sequences
        if on_text is not None:
            body["stream"] = True
        with_options(body, model.options)
        return await _Message().fetch(self._transport, self._url, self._headers, body, reduced, on_text)

    async def check(self) -> None:
        await self._transport.json(self._base / "models", self._headers)


def _turns(request: ModelRequest) -> list[JsonObject]:
    """The results of parallel tool calls must share one turn."""
    turns: list[JsonObject] = []
    for message in request.messages:
        if message.role != "system" and (blocks := _blocks(message)):
            role = "assistant" if message.role == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks
    return turns


def _blocks(message: Message) -> list[JsonObject]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": _call_id(message.tool_call_id or ""), "content": message.text}]
    blocks = [_attachment(each) for each in message.media]
    if message.text.strip():
        blocks.append({"type": "text", "text": message.text})
    for call in message.tool_calls:
        blocks += [{"type": "tool_use", "id": _call_id(call.id), "name": call.name, "input": arguments_of(call)}]
    return blocks


def _call_id(given: str) -> str:
    """After a fallback, the id may be another provider's."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", given[:64])


def _attachment(media: Media) -> JsonObject:
    if (kind := _BLOCK_TYPES.get(media.mime_type)) is None:
        raise cannot_take(media.mime_type)
    return {"type": kind, "source": {"type": "base64", "media_type": media.mime_type, "data": media.data}}


class _Message(Answer):
    def __init__(self) -> None:
        super().__init__()
        self._counts: JsonObject = {}

    def take(self, event: JsonObject) -> None:
        match event.get("type"):
            case "content_block_delta":
                delta = event["delta"]
                if delta["type"] == "text_delta":
                    self.add_text(delta["text"])
                elif delta["type"] == "input_json_delta" and event["index"] in self.calls:
                    self.calls[event["index"]][2].append("" + delta["partial_json"])
            case "content_block_start":
                self._take_block(event["index"], event["content_block"])
            case "message_start":
                self._take_message(event["message"])
            case "message_delta":
                self._take_message({**event["delta"], "usage": event.get("usage")})
            case "message_stop":
                self.closed = True
            case "message":
                self._take_message(event)
                self.closed = True

    def failure(self) -> Failure | None:
        return _FAILURES.get(self.finish)

    def _take_message(self, message: JsonObject) -> None:
        self.name_model(message.get("model"))
        if stop := message.get("stop_reason"):
            self.finish = str(stop)
        for index, block in enumerate(message.get("content") or ()):
            self._take_block(index, block)
        if usage := message.get("usage"):
            # Later counts are totals, and may leave out what has not changed.
            self._counts |= {name: value for name, value in usage.items() if value is not None}
            self.usage = _usage(self._counts)

    def _take_block(self, index: int, block: JsonObject) -> None:
        if block["type"] == "text" and block["text"]:
            self.add_text(block["text"])
        elif block["type"] == "tool_use":
            arguments = [orjson.dumps(block["input"]).decode()] if block.get("input") else []
            self.calls[index] = (str(block["id"]), str(block["name"]), arguments)


def _usage(counts: JsonObject) -> Usage:
    written = count(counts.get("cache_creation_input_tokens"))
    for_an_hour = min(written, count(counts.get("cache_creation", {}).get("ephemeral_1h_input_tokens")))
    return Usage(
        input_tokens=count(counts.get("input_tokens")),
        cache_read_tokens=count(counts.get("cache_read_input_tokens")),
        cache_write_tokens=written - for_an_hour,
        cache_write_1h_tokens=for_an_hour,
        output_tokens=count(counts.get("output_tokens")),
    )
