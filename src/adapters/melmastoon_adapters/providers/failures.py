"""What a provider's error means for the chain.

A provider's message may repeat the key or quote a guest, so it is read here and goes no further.
"""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from melmastoon_core.inference.models import AttemptFailed, Failure

_BY_STATUS = {
    401: Failure.AUTH,
    402: Failure.QUOTA,
    403: Failure.AUTH,
    404: Failure.MODEL_NOT_FOUND,
    408: Failure.SERVER_ERROR,
    409: Failure.SERVER_ERROR,
    413: Failure.TOO_LARGE,
    429: Failure.RATE_LIMITED,
    456: Failure.QUOTA,
}
_ADVICE = {
    Failure.AUTH: "Check the key and what it may do.",
    Failure.BAD_REQUEST: "The provider rejected the request.",
    Failure.CONTEXT_LENGTH: "The input is longer than the model takes.",
    Failure.MODEL_NOT_FOUND: "Check the model's name and the base URL.",
    Failure.QUOTA: "The account's quota or spend limit is used up.",
    Failure.RATE_LIMITED: "The provider asks for fewer requests.",
    Failure.SERVER_ERROR: "The provider failed.",
    Failure.TOO_LARGE: "The request is larger than the provider takes.",
}
_BAD_KEY = re.compile(r"API_KEY_INVALID|invalid_grant|invalid_client")
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|prompt is too long|maximum context length"
    r"|exceeds the maximum number of tokens"
)
_USED_UP = re.compile(
    r"insufficient_quota|credit[_ ]balance|usage[_ ]limit|spend[_ ]limit|\"quotaId\":\s*\"\w*PerDay", re.IGNORECASE
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
# With no digits, a word is neither a key nor a guest's number.
_CODE = re.compile(r"[A-Za-z_.]{1,48}")


def of_response(status: int, headers: Mapping[str, str], body: bytes) -> AttemptFailed:
    text = body.decode(errors="replace")
    failure = _BY_STATUS.get(status, Failure.SERVER_ERROR if status >= 500 else Failure.BAD_REQUEST)
    if status in (400, 429) and _USED_UP.search(text):
        failure = Failure.QUOTA
    elif status == 400 and _BAD_KEY.search(text):
        failure = Failure.AUTH
    elif status == 400 and _TOO_LONG.search(text):
        failure = Failure.CONTEXT_LENGTH
    retry = failure in (Failure.RATE_LIMITED, Failure.SERVER_ERROR) and headers.get("x-should-retry") != "false"
    try:
        codes = _codes(orjson.loads(body)["error"])
    except (ValueError, LookupError, TypeError):
        codes = ""
    advice = "Redirects are not followed: check the base URL." if 300 <= status < 400 else _ADVICE[failure]
    wait = _wait(headers, text) if retry else None
    return AttemptFailed(failure, f"HTTP {status}{codes}. {advice}", retry=retry, retry_after_s=wait)


def of_event(error: Any) -> AttemptFailed:
    """For an error that comes after the status 200."""
    return AttemptFailed(Failure.STREAM_ERROR, f"The provider sent an error{_codes(error)}.", retry=True)


def unreadable() -> AttemptFailed:
    return AttemptFailed(Failure.SERVER_ERROR, "The answer is not in the provider's format.", retry=True)


def named(word: Any) -> str:
    """A provider's own word for what happened, in brackets, if it is safe to pass on."""
    return _codes({"code": word})


def _codes(error: Any) -> str:
    words = [error.get(key) for key in ("type", "status", "code", "param")] if isinstance(error, dict) else []
    codes = dict.fromkeys(word for word in words if isinstance(word, str) and _CODE.fullmatch(word))
    return f" ({', '.join(codes)})" if codes else ""


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0.0, float(milliseconds) / 1000)
        if after := headers.get("retry-after"):
            seconds = parsedate_to_datetime(after).timestamp() - time.time() if ":" in after else float(after)
            return max(0.0, seconds)
    except ValueError:
        pass
    return float(delay[1]) if (delay := _RETRY_DELAY.search(text)) else None
