"""The ways in which a request can end without an answer."""

from melmastoon_core.errors import Conflict, Forbidden, InvalidInput, MelmastoonError, TimedOut, Unavailable


class InvalidInputs(InvalidInput):
    """The inputs break the capability's schema or its rules."""

    code = "MELMASTOON.AI.INPUT_INVALID"


class InvalidOutput(InvalidInput):
    """An output breaks the capability's schema or its rules."""

    code = "MELMASTOON.AI.OUTPUT_INVALID"

    @property
    def where(self) -> str:
        """For the caller, who may learn where an answer was wrong but not what it said: it might have been held."""
        fields = dict.fromkeys(".".join(problem.path.split(".")[:2]) for problem in self.problems)
        return f"Its answer broke the schema or the rules at {', '.join(fields)}."


class NoModel(Unavailable):
    """No step of the capability's chain is configured."""

    code = "MELMASTOON.AI.NO_MODEL"
    retriable = False


class ChainExhausted(MelmastoonError):
    """Every step of the chain was tried, and none gave a valid answer."""

    code = "MELMASTOON.AI.CHAIN_EXHAUSTED"


class StreamBroken(ChainExhausted):
    """The answer failed after part of it was sent. Discard that part."""

    code = "MELMASTOON.AI.STREAM_BROKEN"
    retriable = True


class DeadlineExceeded(TimedOut):
    """No step answered within the request's timeout."""

    code = "MELMASTOON.AI.DEADLINE_EXCEEDED"


class BudgetExceeded(MelmastoonError):
    """The month's budget is used up, and the capability has no free step."""

    code = "MELMASTOON.AI.BUDGET_EXCEEDED"


class CloudForbidden(Forbidden):
    """The tenant forbids cloud models for this capability, and it has no local step."""

    code = "MELMASTOON.AI.CLOUD_FORBIDDEN"


class IdempotencyConflict(Conflict):
    """The idempotency key was used with another body."""

    code = "MELMASTOON.AI.IDEMPOTENCY_CONFLICT"


class RequestInProgress(Conflict):
    """The request that first used this idempotency key has not ended yet."""

    code = "MELMASTOON.AI.REQUEST_IN_PROGRESS"
    retriable = True


class Cancelled(MelmastoonError):
    """The caller went away before the answer was ready."""

    code = "MELMASTOON.AI.CANCELLED"
