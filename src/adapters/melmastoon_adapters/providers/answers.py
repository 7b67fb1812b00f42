"""What the language models' adapters share: gathering an answer, whole or streamed, and judging how it ended."""

from abc import ABC, abstractmethod
from typing import Any

import orjson
from yarl import URL

from melmastoon_adapters.providers import failures
from melmastoon_adapters.providers.events import EventSplitter
from melmastoon_adapters.providers.schemas import Reduced
from melmastoon_adapters.providers.transport import Headers, Transport, encoded
from melmastoon_core.inference.models import AttemptFailed, Failure, Reply, TextSink, ToolCall, Usage
from melmastoon_core.json_values import JsonObject, storable

WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError)
"""What reading a provider's JSON raises when it has another shape."""

_ENDINGS = {
    Failure.BLOCKED: "The provider's filter stopped the request or the answer",
    Failure.INVALID_OUTPUT: "The model made a tool call that cannot be used",
    Failure.REFUSED: "The model refused",
    Failure.SERVER_ERROR: "The provider gave up on the answer",
    Failure.TRUNCATED: "The answer was cut off at the token limit",
}


class Answer(ABC):
    """A provider's subclass reads its own events into these fields."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.calls: dict[Any, tuple[str, str, list[str]]] = {}
        """By position: the id, the tool's name and the pieces of the arguments."""
        self.usage: Usage | None = None
        self.served_by: str | None = None
        self.finish: str | None = None
        """The provider's word for why the model stopped."""
        self.closed = False
        """The stream's closing signal came."""

    @abstractmethod
    def take(self, event: JsonObject) -> None:
        """Reads one event of a stream, or a whole response."""

    @abstractmethod
    def failure(self) -> Failure | None:
        """What `finish` means, unless it is a clean end."""

    def is_whole(self) -> bool:
        return self.closed and self.finish is not None

    async def fetch(
        self,
        transport: Transport,
        url: URL,
        headers: Headers,
        body: JsonObject,
        reduced: Reduced | None,
        on_text: TextSink | None,
    ) -> Reply:
        try:
            if on_text is None:
                self._read(await transport.json(url, headers, encoded(body)))
            else:
                splitter = EventSplitter()
                await transport.stream(url, headers, encoded(body), lambda data: self._feed(splitter, data, on_text))
            if failure := self.failure():
                detail = f"{_ENDINGS[failure]}{failures.named(self.finish)}."
                raise AttemptFailed(failure, detail, retry=failure is Failure.SERVER_ERROR)
            if not self.is_whole():
                cut = AttemptFailed(Failure.STREAM_ERROR, "The stream ended before the answer did.", retry=True)
                raise cut if on_text else failures.unreadable()
        except AttemptFailed as error:
            if self.pieces or self.usage or self.finish:
                error.partial = Reply(text="".join(self.pieces), usage=self.usage, served_by=self.served_by)
            raise
        text = "".join(self.pieces)
        calls = [ToolCall(id=id_, name=name, arguments="".join(a) or "{}") for id_, name, a in self.calls.values()]
        return Reply(
            text=reduced.undo(text) if reduced else text,
            usage=self.usage,
            served_by=self.served_by,
            tool_calls=tuple(calls),
        )

    def add_text(self, text: str) -> None:
        self.pieces.append(storable(text))

    def name_model(self, name: Any) -> None:
        if name and name != self.served_by:
            self.served_by = storable(name[:200])

    def _read(self, event: Any) -> None:
        try:
            if error := event.get("error"):
                raise failures.of_event(error)
            self.take(event)
        except WRONG_SHAPE:
            raise failures.unreadable() from None

    def _feed(self, splitter: EventSplitter, data: bytes, on_text: TextSink) -> bool:
        """All the text of one network read is passed on at once."""
        sent = len(self.pieces)
        try:
            for event in splitter.feed(data):
                if event == b"[DONE]":
                    self.closed = True
                else:
                    self._read(orjson.loads(event))
        except orjson.JSONDecodeError:
            raise AttemptFailed(Failure.STREAM_ERROR, "The stream held a broken event.", retry=True) from None
        finally:
            if len(self.pieces) > sent:
                on_text("".join(self.pieces[sent:]))
        return self.closed


def count(tokens: Any) -> int:
    return max(0, int(tokens or 0))


def arguments_of(call: ToolCall) -> JsonObject:
    """For a provider that takes an earlier call's arguments as an object."""
    try:
        if isinstance(arguments := orjson.loads(call.arguments or "{}"), dict):
            return arguments
    except orjson.JSONDecodeError:
        pass
    raise AttemptFailed(Failure.BAD_REQUEST, "The arguments of an earlier tool call are not a JSON object.")


def stops(sampling: JsonObject) -> list[str]:
    stop = sampling.get("stop") or []
    return [stop] if isinstance(stop, str) else stop


def cannot_take(mime_type: str) -> AttemptFailed:
    return AttemptFailed(Failure.NOT_APPLICABLE, f"This provider does not take {mime_type[:60]}.")


def with_options(body: JsonObject, options: JsonObject) -> JsonObject:
    """Adds a model's own fields, at any depth. What the request itself set wins."""
    for key, value in options.items():
        if key not in body:
            body[key] = value
        elif isinstance(value, dict) and isinstance(body[key], dict):
            body[key] = with_options(dict(body[key]), value)
    return body
