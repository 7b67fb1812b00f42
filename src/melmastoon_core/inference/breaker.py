"""A circuit breaker for each model, so that one that is down costs no request its time."""

import attrs

from melmastoon_core.clock import Clock
from melmastoon_core.inference.models import AttemptFailed, Failure

FAILURES_TO_OPEN = 5
OPEN_SECONDS = 15.0
_MAX_WAIT_SECONDS = 120.0
_MAX_CIRCUITS = 1000

# A refusal or a bad request is about one input, and one tenant's input must not close a model to the others.
_OUTAGES = frozenset(
    {
        Failure.AUTH,
        Failure.CONNECTION,
        Failure.CRASHED,
        Failure.MODEL_NOT_FOUND,
        Failure.QUOTA,
        Failure.RATE_LIMITED,
        Failure.SERVER_ERROR,
        Failure.STREAM_ERROR,
        Failure.TIMEOUT,
    }
)


@attrs.define
class _Circuit:
    failures: int = 0
    open_until: float = 0


class Breakers:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._circuits: dict[str, _Circuit] = {}

    def admits(self, model: str) -> bool:
        """When the pause is over, one request goes through to find out, and the rest wait for its outcome."""
        circuit = self._circuits.get(model)
        if circuit is None or circuit.failures < FAILURES_TO_OPEN:
            return True
        now = self._clock.monotonic()
        if now < circuit.open_until:
            return False
        circuit.open_until = now + OPEN_SECONDS
        return True

    def succeeded(self, model: str) -> None:
        self._circuits.pop(model, None)

    def failed(self, model: str, error: AttemptFailed) -> None:
        if error.failure in (Failure.NOT_APPLICABLE, Failure.TOO_LARGE):
            return  # Mostly never sent, so it says nothing of the model.
        if error.failure not in _OUTAGES:
            self.succeeded(model)  # It answered, so it is up.
            return
        if len(self._circuits) >= _MAX_CIRCUITS:
            del self._circuits[next(iter(self._circuits))]
        circuit = self._circuits.setdefault(model, _Circuit())
        circuit.failures += 1
        pause = OPEN_SECONDS if error.retry_after_s is None else min(error.retry_after_s, _MAX_WAIT_SECONDS)
        circuit.open_until = self._clock.monotonic() + pause

    def open_models(self) -> list[str]:
        return [model for model, circuit in self._circuits.items() if circuit.failures >= FAILURES_TO_OPEN]
