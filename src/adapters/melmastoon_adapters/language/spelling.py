"""One spelling for text that people write in many ways."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

ARABIC_SCRIPT = frozenset({"ar", "fa", "ps"})
LANGUAGES = frozenset({"en", "fr", *ARABIC_SCRIPT})
NAMES = {"en": "English", "fr": "French", "ar": "Arabic", "fa": "Dari", "ps": "Pashto"}

# Accents, short vowels, the stretching stroke, and the invisible marks of direction and joining.
_MARKS = re.compile("[\u0300-\u036f\u064b-\u065f\u0670\u0640\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_VARIANTS = str.maketrans("يىېۍكګةۀە٫٬،٪’–—", "ییییکگههه.,,%'--")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_ARABIC_WORD = re.compile("[\u0620-\u064a\u066e-\u06d3]+")
_LATIN_WORD = re.compile("[A-Za-zÀ-ÿ]+")

_PATH = r"[^\s<>\"()\[\]]*[^\s<>\"()\[\].,;:!?'*_»،؛؟]"
_BARE_HOST = r"(?<![\w@.-])(?:[a-z0-9-]{1,63}\.){1,5}(?:com|net|org|info|io|co|af|fr|ae)\b"
LINK = re.compile(rf"(?:https?://|www\.){_PATH}|{_BARE_HOST}(?:/{_PATH})?", re.IGNORECASE)


def folded(text: str) -> str:
    """Lower case, without marks, with ASCII digits and one form of each Arabic letter."""
    if text.isascii():
        return text.lower()
    # The 2 of m² is no number.
    text = unicodedata.normalize("NFKD", text.replace("²", "")).casefold()
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), _MARKS.sub("", text).translate(_VARIANTS))


def language_in(locale: str) -> str:
    """`fa` stands for Dari, however it was named."""
    language = re.split("[-_]", locale.lower())[0]
    return "fa" if language == "prs" else language


def in_wrong_script(text: str, language: str) -> bool:
    """Lenient, since names keep their own script."""
    if language not in LANGUAGES:
        return False
    return not (_ARABIC_WORD if language in ARABIC_SCRIPT else _LATIN_WORD).search(text)


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for folded text that prefers the longest phrase."""
    ordered = sorted({folded(phrase) for phrase in phrases}, key=lambda phrase: (-len(phrase), phrase))
    return "(?:" + "|".join(re.escape(phrase) for phrase in ordered) + ")"


def wording(name: str) -> dict[str, Any]:
    """A TOML file of this package."""
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))
