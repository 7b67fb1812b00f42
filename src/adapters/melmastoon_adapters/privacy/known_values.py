"""Finds given values wherever they stand as whole words, in one pass however many there are."""

import json
import re
from collections.abc import Iterator

from melmastoon_adapters.privacy.spans import Kind, Span

# Scripts that put no spaces between words: each of their characters counts as one.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:(?<=\\)[nrt])?([{_UNSPACED}]|[^\W_{_UNSPACED}]+)")
_MID_WORD = re.compile(rf"(?<=[^\W_{_UNSPACED}])[^\W_{_UNSPACED}]")
# `Will` and `May` are also common words, so a short value must match in letter case.
_SHORT = 4


class KnownValues:
    def __init__(self) -> None:
        self._kinds: dict[str, Kind] = {}
        self._unescaped: set[str] = set()
        self._places: dict[str, set[tuple[int, int]]] = {}
        """By a value's first word: where in the value that word starts, and the value's length."""

    def add(self, value: str, kind: Kind) -> None:
        value = value.strip()
        for spelling in {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}:
            if word := _WORD.search(spelling):
                self._kinds.setdefault(_key(spelling), kind)
                self._places.setdefault(word[1].lower(), set()).add((word.start(1), len(spelling)))
                if spelling != value:
                    self._unescaped.add(_key(spelling))

    def add_found(self, written: str, kind: Kind) -> None:
        """One that was found in its JSON spelling stands for the value itself."""
        if "\\u" in written:
            self._unescaped.add(_key(written))
            self.add(self.meant_by(written), kind)
        self.add(written, kind)

    def find(self, text: str) -> Iterator[Span]:
        for word in _WORD.finditer(text):
            for group in (1,) if word.start() == word.start(1) else (0, 1):
                for offset, length in self._places.get(word[group].lower(), ()):
                    start = word.start(group) - offset
                    end = start + length
                    if start < 0 or end > len(text) or _MID_WORD.match(text, end):
                        continue
                    if kind := self._kinds.get(_key(text[start:end])):
                        yield Span(kind, start, end)

    def meant_by(self, written: str) -> str:
        """The value itself, where it was found in its JSON spelling."""
        if _key(written) not in self._unescaped:
            return written
        try:
            return str(json.loads(f'"{written}"'))
        except ValueError:
            return written


def _key(spelling: str) -> str:
    return spelling if len(spelling) <= _SHORT else spelling.lower()
