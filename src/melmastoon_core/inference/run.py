"""The running state of one request."""

from typing import Any

import attrs

from melmastoon_core.catalog.rules import Job
from melmastoon_core.inference.models import AttemptFailed, TextSink
from melmastoon_core.inference.provenance import Attempt
from melmastoon_core.inference.requests import InferenceRequest


@attrs.define(kw_only=True)
class Run:
    id: str
    request: InferenceRequest
    job: Job
    inputs_json: bytes
    input_hash: str
    started: float
    deadline: float
    prompt_version_id: str | None = None
    arm: str | None = None
    on_text: TextSink | None = None
    streamed: bool = False
    """Text has reached the caller, so no other answer may follow it."""
    recorded: bool = False
    attempts: list[Attempt] = attrs.Factory(list)
    failures: list[tuple[str, AttemptFailed]] = attrs.Factory(list)
    budget_hold: str | None = None

    @property
    def time_limit_s(self) -> float:
        return time_limit_ms(self.job.inputs) / 1000

    def send(self, text: str) -> None:
        if text and self.on_text is not None:
            self.streamed = True
            self.on_text(text)

    def failed(self, attempt: Attempt, error: AttemptFailed) -> AttemptFailed:
        self.attempts.append(attrs.evolve(attempt, error=error.failure))
        self.failures.append((f"{attempt.provider}/{attempt.model}", error))
        return error


def time_limit_ms(inputs: Any) -> float:
    """The time that the inputs grant a solver, which comes on top of the usual timeout."""
    limit = inputs.get("timeLimitMs") if isinstance(inputs, dict) else None
    return max(limit, 0) if isinstance(limit, int | float) else 0
