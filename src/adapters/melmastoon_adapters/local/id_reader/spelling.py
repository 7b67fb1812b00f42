"""Turns scores for each cell into lines, taking only what the layout allows in each place."""

import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from melmastoon_core.capabilities.vision_id_ocr.mrz import FILLER, UNREAD, layout_of

Scores = NDArray[np.float32]
"""A row for each cell of a line, and a column for each character of ALPHABET."""

ALPHABET = string.digits + string.ascii_uppercase + FILLER
_ALLOWED = {
    "x": np.full(len(ALPHABET), True),
    "a": np.array([not character.isdigit() for character in ALPHABET]),
    "9": np.array([not character.isalpha() for character in ALPHABET]),
}


def spelled(lines: Sequence[Scores], least: float) -> list[str]:
    """A cell where nothing scores over `least` is unread."""
    free = ["".join(ALPHABET[index] for index in scores.argmax(axis=1)) for scores in lines]
    patterns = layout_of(free).pattern
    return [
        "".join(_best(cell * _ALLOWED[kind], least) for cell, kind in zip(scores, pattern, strict=False))
        for scores, pattern in zip(lines, patterns, strict=True)
    ]


def _best(cell: Scores, least: float) -> str:
    return ALPHABET[cell.argmax()] if cell.max() > least else UNREAD
