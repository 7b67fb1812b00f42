"""A model, what it is sent, and what comes back, in no provider's dialect."""

from collections.abc import Callable
from datetime import date
from enum import StrEnum
from typing import Literal, Protocol

import attrs

from melmastoon_core.json_values import JsonObject

TextSink = Callable[[str], None]


class ModelKind(StrEnum):
    LANGUAGE = "language"
    TRANSLATION = "translation"
    SPEECH = "speech"


@attrs.frozen(kw_only=True)
class Usage:
    """Each token is in exactly one bucket."""

    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    output_tokens: int = 0
    characters: int = 0
    audio_seconds: float = 0
    estimated: bool = False
    """The provider did not say, so the counts come from the length of the text."""

    @property
    def tokens_in(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens + self.cache_write_1h_tokens


@attrs.frozen(kw_only=True)
class Price:
    """US dollars per million tokens, per million characters, and per minute of audio."""

    input: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_write_1h: float = 0
    output: float = 0
    characters: float = 0
    audio_minute: float = 0
    estimated: bool = False
    """The model has no known price, so this is the configured default."""

    def of(self, usage: Usage) -> float:
        per_million = (
            usage.input_tokens * self.input
            + usage.cache_read_tokens * self.cache_read
            + usage.cache_write_tokens * self.cache_write
            + usage.cache_write_1h_tokens * self.cache_write_1h
            + usage.output_tokens * self.output
            + usage.characters * self.characters
        )
        return round(per_million / 1e6 + usage.audio_seconds * self.audio_minute / 60, 9)


@attrs.frozen(kw_only=True)
class Model:
    provider: str
    id: str
    price: Price
    kind: ModelKind = ModelKind.LANGUAGE
    local: bool = False
    """It runs on the user's own machines: free, not masked, and allowed where clouds are forbidden."""
    shutdown: date | None = None
    options: JsonObject = attrs.field(factory=dict, hash=False)
    """Fields that this model needs in each request, in its provider's dialect."""

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"


@attrs.frozen
class Media:
    mime_type: str
    data: str
    """Base64."""


@attrs.frozen(kw_only=True)
class Tool:
    name: str
    description: str = ""
    parameters: JsonObject


@attrs.frozen(kw_only=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text."""


@attrs.frozen
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    media: tuple[Media, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


@attrs.frozen(eq=False)
class OutputFormat:
    """Compared by identity and made once for each prompt version, so a provider can remember its reduced copy."""

    name: str
    schema: JsonObject


@attrs.frozen(kw_only=True)
class ModelRequest:
    messages: tuple[Message, ...]
    max_output_tokens: int
    output_format: OutputFormat | None = None
    tools: tuple[Tool, ...] = ()
    tool_choice: str | None = None
    """`auto`, `none`, `required`, or a tool's name."""
    sampling: JsonObject | None = None
    """`temperature`, `top_p`, `stop` and the like under OpenAI's names, only where a caller set them."""
    task: JsonObject | None = None
    """What a translation or speech model works from, in place of messages."""
    personal: tuple[str, ...] = ()
    """Values that the input schema marks as personal, to be masked wherever they stand."""
    abridged: tuple[Message, ...] = ()
    """For a small window: the message with the retrieved text, then each form of it with one passage fewer."""


@attrs.frozen(kw_only=True)
class Reply:
    """A whole, clean answer. Anything less is an AttemptFailed."""

    text: str
    usage: Usage | None = None
    served_by: str | None = None
    """The model that the response names, which a provider may have rerouted to."""
    tool_calls: tuple[ToolCall, ...] = ()
    passages_dropped: int = 0
    """How many of the last passages the model was not shown."""


class Failure(StrEnum):
    """Why an attempt failed. Provenance keeps this word alone, since a provider's message may quote the input."""

    AUTH = "auth"
    BAD_REQUEST = "bad_request"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    CIRCUIT_OPEN = "circuit_open"
    CLOUD_FORBIDDEN = "cloud_forbidden"
    CONNECTION = "connection"
    CONTEXT_LENGTH = "context_length"
    CRASHED = "crashed"
    INVALID_OUTPUT = "invalid_output"
    MODEL_NOT_FOUND = "model_not_found"
    NOT_APPLICABLE = "not_applicable"
    OVER_BUDGET = "over_budget"
    QUOTA = "quota"
    RATE_LIMITED = "rate_limited"
    REFUSED = "refused"
    SERVER_ERROR = "server_error"
    STREAM_ERROR = "stream_error"
    TIMEOUT = "timeout"
    TOO_LARGE = "too_large"
    TRUNCATED = "truncated"
    UNAVAILABLE = "unavailable"


class AttemptFailed(Exception):
    """A step gave no answer, and the chain goes on. `detail` reaches the caller, but no log and no record."""

    def __init__(
        self,
        failure: Failure,
        detail: str = "",
        *,
        retry: bool = False,
        retry_after_s: float | None = None,
        partial: Reply | None = None,
    ) -> None:
        super().__init__(failure, detail)
        self.failure = failure
        self.detail = detail
        self.retry = retry
        self.retry_after_s = retry_after_s
        self.partial = partial
        """What did arrive, with the usage that the provider will bill."""


class Provider(Protocol):
    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        """One attempt, with no retry and no timeout of its own. With `on_text` it streams. Raises AttemptFailed."""


class Models(Protocol):
    def resolve(self, name: str) -> Model | None:
        """The model behind an alias or `provider/model-id`; None while its provider is off.

        Raises InvalidInput for a name that is neither.
        """

    def available(self) -> dict[str, Model]:
        """Every alias and known model that can be called here, by name."""

    def kind_of(self, name: str) -> ModelKind:
        """Also for a model whose provider is off."""

    def preferred(self) -> Model | None:
        """The model that the deployment wants tried first."""

    def stand_in(self) -> Model | None:
        """The default language model of a configured provider."""

    def price_of(self, model: Model, served_by: str | None, usage: Usage) -> Price:
        """What the provider charges, given the model that really answered and the size of the request."""

    def provider(self, model: Model) -> Provider:
        """For a cloud model, one that masks personal data on the way out and restores it on the way back."""


def estimated_tokens(text: str) -> int:
    """On the high side. Counted in bytes, since Arabic script takes more tokens a character than Latin."""
    return len(text.encode(errors="replace")) // 3 + 1
