"""Text as a reader sees it. JSON, HTML and URLs spell some characters in ASCII, and a model reads through that."""

import re
from bisect import bisect_left

from melmastoon_adapters.privacy.spans import Span

# JSON inside JSON doubles the backslash.
_ESCAPE = re.compile(r"\\{1,2}u([0-9A-Fa-f]{4})|&nbsp;|%40|\u200b")
_MEANINGS = {"&nbsp;": " ", "%40": "@", "\u200b": ""}


def has_escapes(text: str) -> bool:
    return "\\u" in text or "&nbsp;" in text or "%40" in text or "\u200b" in text


class Unescaped:
    def __init__(self, written: str) -> None:
        self._places: list[int] = []
        self._shifts = [0]
        """How much longer the written text is, before the first escape and after each."""
        self.text = _ESCAPE.sub(self._meaning, written)

    def as_written(self, span: Span) -> Span:
        start, end = (at + self._shifts[bisect_left(self._places, at)] for at in (span.start, span.end))
        return Span(span.type, start, end)

    def _meaning(self, escape: re.Match[str]) -> str:
        meaning = chr(int(escape[1], 16)) if escape[1] else _MEANINGS[escape[0]]
        self._places.append(escape.start() - self._shifts[-1] + len(meaning) - 1)
        self._shifts.append(self._shifts[-1] + len(escape[0]) - len(meaning))
        return meaning
