from collections.abc import Callable
from enum import StrEnum

import attrs


class Kind(StrEnum):
    """In capitals, each also names its placeholders."""

    EMAIL = "email"
    PHONE = "phone"
    CARD = "card"
    IBAN = "iban"
    ACCOUNT = "account"
    IP = "ip"
    DOCUMENT = "document"
    PERSONAL = "personal"


@attrs.frozen
class Span:
    """Offsets count code points, and `end` is exclusive."""

    type: Kind
    start: int
    end: int


def merged(spans: list[Span]) -> list[Span]:
    """In order. Spans that overlap become one, of the first one's kind, so that no part of either is left out."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda each: (each.start, -each.end)):
        if not joined or span.start >= joined[-1].end:
            joined.append(span)
        elif span.end > joined[-1].end:
            joined[-1] = attrs.evolve(joined[-1], end=span.end)
    return joined


def replaced(text: str, spans: list[Span], replacement: Callable[[Span], str]) -> str:
    parts: list[str] = []
    at = 0
    for span in spans:
        parts += (text[at : span.start], replacement(span))
        at = span.end
    return "".join([*parts, text[at:]])
