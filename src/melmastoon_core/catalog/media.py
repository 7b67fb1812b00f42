"""Inputs marked `x-media`, which are `{mimeType, data}` with the data in base64."""

import binascii
import re
from collections.abc import Iterator, Mapping

from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject

MAX_BYTES = 18_000_000
"""In base64, this much still fits the body of a request."""
TOO_LARGE = f"The file is larger than {MAX_BYTES // 1_000_000} MB."

_HEAD_CHARS = 256


def bytes_of(inputs: JsonObject, name: str) -> bytes:
    try:
        return binascii.a2b_base64("".join(inputs[name]["data"].split()), strict_mode=True)
    except ValueError:
        raise InvalidInput.at(f"inputs.{name}.data", "is not valid base64") from None


def size_of(data: str) -> int:
    return len(data) * 3 // 4 - data[-2:].count("=")


def head_of(data: str) -> bytes:
    """The first bytes, or none if they are not base64."""
    text = "".join(data[:_HEAD_CHARS].split())
    try:
        return binascii.a2b_base64(text[: len(text) // 4 * 4], strict_mode=True)
    except ValueError:
        return b""


def media_problems(inputs: JsonObject, name: str, signatures: Mapping[str, bytes]) -> Iterator[Problem]:
    """What the size and the first bytes show, before a file is paid for, queued or put before a person."""
    data = inputs[name]["data"]
    if not data:
        yield Problem(name, "The file is empty.")
    elif size_of(data) > MAX_BYTES:
        yield Problem(name, TOO_LARGE)
    elif not (head := head_of(data)):
        yield Problem(f"{name}.data", "must be base64, with no data: prefix")
    elif not any(re.match(signature, head, re.DOTALL) for signature in signatures.values()):
        yield Problem(name, f"The file is corrupt, or is none of these formats: {', '.join(signatures)}.")
