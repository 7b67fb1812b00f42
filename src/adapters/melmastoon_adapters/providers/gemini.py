"""Gemini, through the Gemini API with a key or through Vertex with a service account."""

import secrets
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING
from urllib.parse import quote

import orjson
from yarl import URL

from melmastoon_adapters.providers import schemas
from melmastoon_adapters.providers.answers import Answer, arguments_of, count, stops, with_options
from melmastoon_adapters.providers.transport import JSON, Headers, Transport
from melmastoon_core.inference.models import (
    AttemptFailed,
    Failure,
    Message,
    Model,
    ModelRequest,
    Reply,
    TextSink,
    ToolCall,
    Usage,
)
from melmastoon_core.json_values import JsonObject

if TYPE_CHECKING:
    from melmastoon_adapters.providers.google_account import GoogleAccount

ORIGIN = "https://generativelanguage.googleapis.com"

# OpenAI's protocol has no place for the signature that must come back with a call, so it rides in the call's id.
_SIGNED = "__sig__"
# What Google says to send for a call that another model made.
_UNSIGNED = "skip_thought_signature_validator"
_SAMPLING = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
}
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
_ENDINGS: dict[str | None, Failure | None] = {
    None: None,
    "STOP": None,
    "MAX_TOKENS": Failure.TRUNCATED,
    "MALFORMED_FUNCTION_CALL": Failure.INVALID_OUTPUT,
    "UNEXPECTED_TOOL_CALL": Failure.INVALID_OUTPUT,
    "TOO_MANY_TOOL_CALLS": Failure.INVALID_OUTPUT,
}


class _Google(ABC):
    def __init__(self, transport: Transport, models: URL) -> None:
        self._transport = transport
        self._models = models
        self._reductions = schemas.Reductions(schemas.GEMINI)

    @abstractmethod
    async def _headers(self) -> Headers: ...

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        system = [each.text for each in request.messages if each.role == "system"]
        config: JsonObject = {"maxOutputTokens": request.max_output_tokens}
        body: JsonObject = {"contents": _contents(request), "generationConfig": config}
        if reduced := self._reductions.of(request.output_format):
            config["responseMimeType"] = "application/json"
            system.append(reduced.instruction)
            if reduced.schema:
                config["responseJsonSchema"] = reduced.schema
        if parts := [{"text": text} for text in system if text]:
            body["systemInstruction"] = {"parts": parts}
        if request.tools:
            body |= _tools(request)
        if sampling := request.sampling:
            config |= {theirs: sampling[ours] for ours, theirs in _SAMPLING.items() if ours in sampling}
            if sequences := stops(sampling):
                config["stopSequences"] = sequences
        with_options(body, model.options)
        method = "generateContent" if on_text is None else "streamGenerateContent?alt=sse"
        # Quoted, since a tenant chooses the id, and must not choose the path that our key is sent to.
        url = URL(f"{self._models}/{quote(model.id, safe='@')}:{method}", encoded=True)
        return await _Candidate().fetch(self._transport, url, await self._headers(), body, reduced, on_text)


class Gemini(_Google):
    def __init__(self, transport: Transport, key: str | None, origin: str | None) -> None:
        super().__init__(transport, URL(origin or ORIGIN) / "v1beta/models")
        self._keyed = {**JSON, "x-goog-api-key": key} if key else JSON

    async def check(self) -> None:
        await self._transport.json(self._models, self._keyed)

    async def _headers(self) -> Headers:
        return self._keyed


class Vertex(_Google):
    def __init__(self, transport: Transport, account: "GoogleAccount", location: str, origin: str | None) -> None:
        path = f"v1beta1/projects/{account.project}/locations/{location}/publishers/google/models"
        super().__init__(transport, URL(origin or vertex_origin(location)) / path)
        self._account = account

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        try:
            return await super().generate(model, request, on_text)
        except AttemptFailed as error:
            self._account.learn(error)
            raise

    async def check(self) -> None:
        await self._account.headers()

    async def _headers(self) -> Headers:
        return await self._account.headers()


def vertex_origin(location: str) -> str:
    if location == "global":
        return "https://aiplatform.googleapis.com"
    regional = "-" in location
    return (
        f"https://{location}-aiplatform.googleapis.com"
        if regional
        else f"https://aiplatform.{location}.rep.googleapis.com"
    )


def _contents(request: ModelRequest) -> list[JsonObject]:
    """The results of parallel tool calls must share one turn."""
    tool_names: dict[str | None, str] = {}
    turns: list[JsonObject] = []
    for message in request.messages:
        tool_names |= {call.id: call.name for call in message.tool_calls}
        if message.role != "system" and (parts := _parts(message, tool_names)):
            role = "model" if message.role == "assistant" else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "parts": []})
            turns[-1]["parts"] += parts
    return turns


def _parts(message: Message, tool_names: dict[str | None, str]) -> list[JsonObject]:
    if message.role == "tool":
        if (name := tool_names.get(message.tool_call_id)) is None:
            raise AttemptFailed(Failure.BAD_REQUEST, "A tool's result names a call that no earlier message made.")
        return [{"functionResponse": {"name": name, "response": {"output": message.text}}}]
    parts: list[JsonObject] = [{"inlineData": {"mimeType": m.mime_type, "data": m.data}} for m in message.media]
    if message.text:
        parts.append({"text": message.text})
    return parts + [_call(each, first=not number) for number, each in enumerate(message.tool_calls)]


def _call(call: ToolCall, *, first: bool) -> JsonObject:
    part: JsonObject = {"functionCall": {"name": call.name, "args": arguments_of(call)}}
    if (signature := call.id.partition(_SIGNED)[2]) or first:
        part["thoughtSignature"] = signature or _UNSIGNED
    return part


def _tools(request: ModelRequest) -> JsonObject:
    declared = [
        {"name": each.name, "description": each.description, "parametersJsonSchema": _parameters(each.parameters)}
        for each in request.tools
    ]
    choice = request.tool_choice or "auto"
    calling = {"mode": _MODES[choice]} if choice in _MODES else {"mode": "ANY", "allowedFunctionNames": [choice]}
    return {"tools": [{"functionDeclarations": declared}], "toolConfig": {"functionCallingConfig": calling}}


def _parameters(schema: JsonObject) -> object:
    schema = {"type": "object"} | {name: value for name, value in schema.items() if name != "$schema"}
    return schemas.reduce(schema, schemas.GEMINI).schema or schema


class _Candidate(Answer):
    prompt_blocked = False

    def take(self, event: JsonObject) -> None:
        self.name_model(event.get("modelVersion"))
        if (counts := event.get("usageMetadata")) and "promptTokenCount" in counts:
            self.usage = _usage(counts)
        if reason := event.get("promptFeedback", {}).get("blockReason"):
            self.finish, self.prompt_blocked = str(reason), True
        for candidate in event.get("candidates", ())[:1]:
            if finish := candidate.get("finishReason"):
                self.finish = str(finish)
            for part in candidate.get("content", {}).get("parts", ()):
                if call := part.get("functionCall"):
                    signature = part.get("thoughtSignature")
                    call_id = f"call_{secrets.token_hex(12)}{_SIGNED + signature if signature else ''}"
                    self.calls[call_id] = (call_id, str(call["name"]), [orjson.dumps(call.get("args") or {}).decode()])
                elif part.get("text") and not part.get("thought"):
                    self.add_text(part["text"])

    def failure(self) -> Failure | None:
        return Failure.BLOCKED if self.prompt_blocked else _ENDINGS.get(self.finish, Failure.BLOCKED)

    def is_whole(self) -> bool:
        """There is no closing signal, and an error may follow STOP, so a stream is read to its end."""
        return self.finish is not None


def _usage(counts: JsonObject) -> Usage:
    prompt = count(counts.get("promptTokenCount")) + count(counts.get("toolUsePromptTokenCount"))
    cached = min(prompt, count(counts.get("cachedContentTokenCount")))
    output = count(counts.get("candidatesTokenCount")) + count(counts.get("thoughtsTokenCount"))
    return Usage(input_tokens=prompt - cached, cache_read_tokens=cached, output_tokens=output)
