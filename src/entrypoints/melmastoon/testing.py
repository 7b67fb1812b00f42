"""Fakes for the tests of a service that embeds Melmastoon, and for our own."""

import inspect
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from melmastoon import Melmastoon
from melmastoon.blocking.instance import BlockingMelmastoon
from melmastoon.container import opened
from melmastoon.settings import Settings
from melmastoon.wiring.host import host_parts
from melmastoon_adapters.clock import SystemClock
from melmastoon_core.inference.models import (
    AttemptFailed,
    Failure,
    Model,
    ModelRequest,
    Provider,
    Reply,
    TextSink,
    Usage,
)

__all__ = [
    "AttemptFailed",
    "Failure",
    "ManualClock",
    "ScriptedProvider",
    "temporary_blocking_instance",
    "temporary_instance",
]

Answer = str | dict[str, Any] | Reply | Exception | Callable[[ModelRequest], Any]
_PIECE_CHARS = 7


class ScriptedProvider:
    """Gives its answers in turn, and repeats the last.

    An answer is text, JSON, a Reply, an exception to raise, or a function of the request (it may be async) giving one.
    """

    def __init__(self, *answers: Answer) -> None:
        self.answers = list(answers)
        self.requests: list[ModelRequest] = []
        self.models: list[Model] = []

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        self.requests.append(request)
        self.models.append(model)
        answer: Any = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, str | dict):
            text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
            answer = Reply(text=text, usage=Usage(input_tokens=100, output_tokens=20))
        sent = answer.partial if isinstance(answer, AttemptFailed) else answer
        if on_text is not None and isinstance(sent, Reply):
            for start in range(0, len(sent.text), _PIECE_CHARS):
                on_text(sent.text[start : start + _PIECE_CHARS])
        if not isinstance(answer, Reply):
            raise answer
        return answer


class ManualClock(SystemClock):
    """Runs like the real one, and can be pushed ahead."""

    def __init__(self) -> None:
        super().__init__()
        self._ahead = timedelta()

    def advance(self, **duration: float) -> None:
        self._ahead += timedelta(**duration)

    def millis(self) -> int:
        return super().millis() + round(self._ahead.total_seconds() * 1000)

    def monotonic(self) -> float:
        return super().monotonic() + self._ahead.total_seconds()


@asynccontextmanager
async def temporary_instance(
    *,
    providers: Mapping[str, Provider] | None = None,
    local_providers: Mapping[str, Provider] | None = None,
    overrides: Mapping[str, Any] | None = None,
    jobs: bool = False,
    **settings: Any,
) -> AsyncIterator[Melmastoon]:
    """An instance that reads no environment, and whose store is gone afterwards.

    The arguments are those of `Melmastoon.open`. A provider named `gemini`, `anthropic` or `openai` stands in for it.
    """
    with tempfile.TemporaryDirectory(prefix="melmastoon-") as folder:
        # Or a test would search differently on a machine that has pulled the model.
        defaults = {"data_dir": folder, "app_port": 0, "embeddings_model": "off"}
        chosen = Settings.read({}, {**defaults, **settings}, unprefixed=False)
        parts = {**host_parts(chosen, None, providers, local_providers), **(overrides or {})}
        async with opened(chosen, parts, jobs=jobs) as container:
            yield Melmastoon(container)


def temporary_blocking_instance(**options: Any) -> BlockingMelmastoon:
    """The same for blocking callers. Use it in `with`."""
    return BlockingMelmastoon(lambda: temporary_instance(**options))
