"""Keeps placeholders and markup out of a translator's hands, by putting a numbered token in the place of each."""

import re
from collections import Counter

from melmastoon_adapters.privacy.placeholders import PLACEHOLDER

_TOKEN = re.compile(r"\[\s?#\s?(\d{1,7})\s?\]")
_ALWAYS = rf"\{{\{{\{{?[^{{}}]{{1,200}}\}}\}}\}}?|\{{[\w.:-]{{1,80}}\}}|(?i:{PLACEHOLDER.pattern})|{_TOKEN.pattern}"
_TAG = r"</?[A-Za-z][^<>]*+>|<!--[^<>]*+>|&#?\w{1,10};"
_URL = r"https?://[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]"
_MARKDOWN = r"```(?s:.{0,5000}?)```|`[^`\n]{1,500}`|(?<=\])\([^()\s]{1,2000}\)|^[ \t]{0,12}(?:#{1,6}|[-*+>]|\d{1,3}\.) "
_SHIELDED = {
    "text": re.compile(f"(?:{_ALWAYS}|{_TAG}|{_URL})+"),
    "markdown": re.compile(rf"(?:{_ALWAYS}|{_TAG}|{_URL}|{_MARKDOWN}|\*{{1,3}}|\[|\])+", re.MULTILINE),
    # The translator is trusted with the tags, and leaves their attributes as they are.
    "tags": re.compile(f"(?:{_ALWAYS})+"),
}


class Shielded:
    def __init__(self, text: str, form: str) -> None:
        self._originals: list[str] = []
        self.text = _SHIELDED.get(form, _SHIELDED["text"]).sub(self._token, text)

    def restored(self, translation: str) -> str | None:
        """None unless each token came back exactly once."""
        numbers = Counter(int(each[1]) for each in _TOKEN.finditer(translation))
        if numbers != Counter(range(len(self._originals))):
            return None
        return _TOKEN.sub(lambda token: self._originals[int(token[1])], translation)

    def _token(self, found: re.Match[str]) -> str:
        self._originals.append(found[0])
        return f"[#{len(self._originals) - 1}]"
