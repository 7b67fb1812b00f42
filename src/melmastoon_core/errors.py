"""One error type. Its kinds say how a caller should react; each subclass has a stable code."""

from collections.abc import Iterable

import attrs


@attrs.frozen
class Problem:
    """One fault in a value. `path` is dotted, such as `inputs.staff.0.id`."""

    path: str
    message: str

    def under(self, parent: str) -> "Problem":
        return Problem(f"{parent}.{self.path}" if self.path else parent, self.message)

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class MelmastoonError(Exception):
    """Something failed on our side."""

    code = "MELMASTOON.GENERAL.INTERNAL"
    retriable = False
    request_id: str | None = None

    def __init__(self, detail: str, problems: Iterable[Problem] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return " ".join([self.detail, "; ".join(map(str, self.problems))]).strip()


class InvalidInput(MelmastoonError):
    """A field is missing or has a value that cannot be used."""

    code = "MELMASTOON.GENERAL.VALIDATION_FAILED"

    @classmethod
    def at(cls, path: str, message: str) -> "InvalidInput":
        return cls("The input is not valid.", [Problem(path, message)])


class Malformed(MelmastoonError):
    """The bytes are not in the expected format."""

    code = "MELMASTOON.GENERAL.MALFORMED"


class TooLarge(MelmastoonError):
    """The input is past a limit of size or nesting."""

    code = "MELMASTOON.GENERAL.TOO_LARGE"


class NotFound(MelmastoonError):
    """There is no such thing, or it is another tenant's."""

    code = "MELMASTOON.GENERAL.NOT_FOUND"


class Conflict(MelmastoonError):
    """The request contradicts what is already stored."""

    code = "MELMASTOON.GENERAL.CONFLICT"


class Unauthenticated(MelmastoonError):
    """The token is missing, malformed or not ours."""

    code = "MELMASTOON.AUTH.UNAUTHENTICATED"


class TokenExpired(Unauthenticated):
    """The token was valid once."""

    code = "MELMASTOON.AUTH.TOKEN_EXPIRED"


class Forbidden(MelmastoonError):
    """The caller lacks the role."""

    code = "MELMASTOON.AUTH.FORBIDDEN"


class RateLimited(MelmastoonError):
    """Too many requests in the last minute."""

    code = "MELMASTOON.GENERAL.RATE_LIMITED"
    retriable = True
    retry_after_s = 1.0


class Unavailable(MelmastoonError):
    """A server that we depend on is out of reach, or we are at capacity."""

    code = "MELMASTOON.GENERAL.UNAVAILABLE"
    retriable = True


class TimedOut(MelmastoonError):
    """The deadline passed."""

    code = "MELMASTOON.GENERAL.TIMED_OUT"
    retriable = True


class Misconfigured(MelmastoonError):
    """A setting, an extra or a model is missing or wrong."""

    code = "MELMASTOON.GENERAL.MISCONFIGURED"
