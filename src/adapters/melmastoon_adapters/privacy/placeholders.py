"""One request's placeholders, such as `[EMAIL_1]`: given out on the way to a model, and restored on the way back."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from melmastoon_adapters.privacy.known_values import KnownValues
from melmastoon_adapters.privacy.spans import Kind, Span, merged, replaced
from melmastoon_core.inference.models import TextSink

# A model that writes Dari or Arabic may turn the number into that script's digits.
PLACEHOLDER = re.compile(rf"\[({'|'.join(Kind)})_(\d{{1,7}})\]", re.IGNORECASE | re.UNICODE)
_BEGUN = re.compile(r"\[[A-Za-z]{0,8}(?:_\d{0,7})?\Z")
_LONGEST = 18


class Placeholders:
    def __init__(self, found: Mapping[str, list[Span]], personal: Iterable[str] = ()) -> None:
        """`found` has every text of the request. A value that was detected in one place is masked in all."""
        self._found = found
        self._known = KnownValues()
        for text, spans in found.items():
            for span in spans:
                self._known.add_found(text[span.start : span.end], span.type)
        for value in personal:
            self._known.add(value, Kind.PERSONAL)
        self._in_use = {_canonical(each) for text in found for each in PLACEHOLDER.finditer(text)}
        self._counts: Counter[Kind] = Counter()
        self._names: dict[str, str] = {}
        self.values: dict[str, str] = {}
        """What each placeholder stands for."""

    def spans_in(self, text: str) -> list[Span]:
        return merged([*self._found.get(text, ()), *self._known.find(text)])

    def mask(self, text: str, spans: list[Span] | None = None) -> str:
        def name_of(span: Span) -> str:
            return self._name(self._known.meant_by(text[span.start : span.end]), span.type)

        return replaced(text, self.spans_in(text) if spans is None else spans, name_of)

    def restore(self, text: str, *, in_json: bool) -> str:
        def value_of(found: re.Match[str]) -> str:
            if (value := self.values.get(_canonical(found))) is None:
                return found[0]
            return json.dumps(value, ensure_ascii=False)[1:-1] if in_json else value

        return PLACEHOLDER.sub(value_of, text)

    def _name(self, value: str, kind: Kind) -> str:
        while value not in self._names:
            self._counts[kind] += 1
            if (name := f"[{kind.upper()}_{self._counts[kind]}]") not in self._in_use:
                self._names[value], self.values[name] = name, value
        return self._names[value]


def _canonical(found: re.Match[str]) -> str:
    return f"[{found[1].upper()}_{int(found[2])}]"


class RestoringSink:
    """Holds back the end of a piece for as long as it may be the start of a placeholder."""

    def __init__(self, placeholders: Placeholders, sink: TextSink, *, in_json: bool) -> None:
        self._placeholders = placeholders
        self._sink = sink
        self._in_json = in_json
        self._held = ""

    def __call__(self, piece: str) -> None:
        text, self._held = self._held + piece, ""
        if "[" in text:
            if begun := _BEGUN.search(text, max(0, len(text) - _LONGEST)):
                text, self._held = text[: begun.start()], begun[0]
            text = self._placeholders.restore(text, in_json=self._in_json)
        if text:
            self._sink(text)

    def flush(self) -> None:
        if self._held:
            self._sink(self._held)
