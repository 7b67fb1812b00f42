"""Wraps a cloud provider, so that it is sent placeholders and its caller gets the real values back."""

import asyncio
import functools
from collections.abc import Callable
from typing import Any

import attrs
import orjson

from melmastoon_adapters.codec import parse
from melmastoon_adapters.privacy.detect import find_personal_data
from melmastoon_adapters.privacy.placeholders import Placeholders, RestoringSink
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.models import (
    AttemptFailed,
    Failure,
    Message,
    Model,
    ModelRequest,
    Provider,
    Reply,
    TextSink,
)
from melmastoon_core.inference.schema_marks import texts_in

LONG_TEXT_CHARS = 20_000
"""A longer text is scanned in a thread, so that other requests go on meanwhile."""

MAX_TEXT_CHARS = 5_000_000
"""More than any model takes. A scan cannot be stopped, and a longer one would outlast its request."""
_NOT_TEXT = frozenset({"audio", "format", "formality", "language", "sourceLocale", "targetLocale"})
_NOTE = (
    "Tokens such as {} stand for personal data. Where you need that data, copy its token exactly, with the brackets."
)

_find_in_instructions = functools.lru_cache(256)(find_personal_data)


@attrs.frozen
class Masking:
    inner: Provider

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        texts = _texts(request)
        if (size := sum(map(len, texts))) > LONG_TEXT_CHARS:
            if size > MAX_TEXT_CHARS:
                raise AttemptFailed(Failure.TOO_LARGE, f"A cloud model is sent {MAX_TEXT_CHARS:,} characters at most.")
            masked, placeholders = await asyncio.to_thread(_masked, request, texts)
        else:
            masked, placeholders = _masked(request, texts)
        if placeholders is None:
            return await self.inner.generate(model, masked, on_text)
        in_json = request.output_format is not None or request.task is not None
        sink = RestoringSink(placeholders, on_text, in_json=in_json) if on_text else None
        try:
            reply = await self.inner.generate(model, masked, sink)
        except AttemptFailed as error:
            if error.partial is not None:
                error.partial = _restored(error.partial, placeholders, in_json)
            if sink is not None and error.failure is Failure.TRUNCATED and not in_json:
                sink.flush()  # Plain text that reaches the caller's limit is an answer.
            raise
        if sink is not None:
            sink.flush()
        return _restored(reply, placeholders, in_json)


def _texts(request: ModelRequest) -> list[str]:
    texts = []
    for message in request.messages:
        texts.append(message.text)
        for call in message.tool_calls:
            # Whole too, since a field's name may be the cue for its value.
            texts += (call.arguments, *texts_in(_parsed(call.arguments)))
    if request.task is not None:
        texts += texts_in({name: value for name, value in request.task.items() if name not in _NOT_TEXT})
    return texts


def _masked(request: ModelRequest, texts: list[str]) -> tuple[ModelRequest, Placeholders | None]:
    first = request.messages[0] if request.messages else None
    system = first.text if first and first.role == "system" and len(first.text) <= LONG_TEXT_CHARS else None
    found = [(_find_in_instructions if text is system else find_personal_data)(text) for text in texts]
    if not (request.personal or any(found)):
        return request, None
    placeholders = Placeholders(dict(zip(texts, found, strict=True)), request.personal)
    messages = [_masked_message(message, placeholders.mask) for message in request.messages]
    task = request.task and {
        name: value if name in _NOT_TEXT else _mapped(value, placeholders.mask) for name, value in request.task.items()
    }
    if messages and placeholders.values:
        note = _NOTE.format(next(iter(placeholders.values)))
        if messages[0].role == "system":
            messages[0] = attrs.evolve(messages[0], text=f"{messages[0].text}\n\n{note}")
        else:
            messages.insert(0, Message("system", note))
    return attrs.evolve(request, messages=tuple(messages), task=task, personal=()), placeholders


def _masked_message(message: Message, mask: Callable[[str], str]) -> Message:
    calls = []
    for call in message.tool_calls:
        given = _parsed(call.arguments)
        if (masked := _mapped(given, mask)) != given:
            call = attrs.evolve(call, arguments=masked if given is call.arguments else orjson.dumps(masked).decode())
        calls.append(call)
    return attrs.evolve(message, text=mask(message.text), tool_calls=tuple(calls))


def _parsed(arguments: str) -> Any:
    """Masked value by value, arguments stay JSON, also where a phone number was a number."""
    try:
        return parse(arguments)
    except MelmastoonError:
        return arguments


def _mapped(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {mask(name): _mapped(member, mask) for name, member in value.items()}
    if isinstance(value, list):
        return [_mapped(member, mask) for member in value]
    if isinstance(value, str) or type(value) is int:
        masked = mask(str(value))
        return value if masked == str(value) else masked
    return value


def _restored(reply: Reply, placeholders: Placeholders, in_json: bool) -> Reply:
    calls = (attrs.evolve(c, arguments=placeholders.restore(c.arguments, in_json=True)) for c in reply.tool_calls)
    return attrs.evolve(reply, text=placeholders.restore(reply.text, in_json=in_json), tool_calls=tuple(calls))
