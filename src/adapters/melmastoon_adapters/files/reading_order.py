"""PDF readers give Arabic script partly backwards. Where each letter lies on the page tells the true order."""

import re
from collections.abc import Iterable

_LETTER = "\u0621-\u065f\u066e-\u06d3\ufb50-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTER}]")
_ARABIC_RUN = re.compile(f"[{_LETTER}](?:[{_LETTER} ]*[{_LETTER}])?")
_LATIN = re.compile("[A-Za-zÀ-ÿ]")
# Numbers, in any digits, run left to right too. Only Latin words carry a run across a space.
_LATIN_RUN = re.compile(r"[\dA-Za-zÀ-ÿ](?:[-:.,/@_٫٬]{0,3}[\dA-Za-zÀ-ÿ]|(?<=[A-Za-zÀ-ÿ]) [A-Za-zÀ-ÿ])*")


def in_reading_order(words: Iterable[list[tuple[float, str]]]) -> str:
    """One line, from its words' characters, each with its left edge."""
    # Lam and alef can share one glyph, whose lam is on the right.
    placed = sorted(sorted(word, key=lambda each: (each[0], each[1] == "ل")) for word in words)
    seen = " ".join("".join(character for _, character in word) for word in placed)
    if len(RIGHT_TO_LEFT.findall(seen)) < len(_LATIN.findall(seen)):
        return _ARABIC_RUN.sub(_reversed, seen)
    return _LATIN_RUN.sub(_reversed, seen[::-1])


def _reversed(run: re.Match[str]) -> str:
    return run[0][::-1]
