"""Reads strips by comparing each cell with the characters of OCR-B, the font that ICAO prescribes.

The OCR engines expect words and numbers, so they take a G among digits for a 6, in every rendering. This knows no
context, and so makes other mistakes than they do. shapes.png comes from `scripts.eval_media`.
"""

import functools
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.lib.stride_tricks import sliding_window_view

from melmastoon_adapters.local.id_reader.spelling import ALPHABET, Scores, spelled
from melmastoon_adapters.local.id_reader.strips import CELL, HEIGHT, Strips

SHEET = Path(__file__).with_name("shapes.png")
"""The alphabet in cells twice the size of a strip's: a row of OCR-B, and one for issuers who ignore it."""

_SIZE = (CELL // 2, HEIGHT // 2)
_SHIFT = 2
# How strokes are thickened and blurred, and how far characters are scaled, to cover printers and cameras.
_PRINTS = ((-3, 1), (1, 1), (1, 2.5), (5, 1.5), (3, 4))
_WIDE = (0.88, 1)
_TALL = (0.8, 0.88, 0.96, 1.05)


def read(strips: Strips) -> list[str]:
    return spelled([_likeness(image) for image in strips.images], least=0.5)


def _likeness(image: MatLike) -> Scores:
    """Each cell's correlation with each character, in the size, weight and blur that fit the whole line best."""
    width, height = _SIZE
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    padded = np.pad(small, _SHIFT, constant_values=255).astype(np.float32)
    windows = sliding_window_view(padded, (height, width))
    lefts = np.arange(0, small.shape[1], width)[:, None] + np.arange(2 * _SHIFT + 1)
    cells = _normalised(windows[:, lefts].transpose(1, 0, 2, 3, 4).reshape(-1, height * width))
    scores = (cells @ _styles().T).reshape(len(lefts), (2 * _SHIFT + 1) ** 2, -1, len(ALPHABET)).max(axis=1)
    best_styles = np.argsort(scores.max(axis=2).mean(axis=0))[-4:]
    return np.asarray(scores[:, best_styles].max(axis=1))


@functools.cache
def _styles() -> Scores:
    sheet = cv2.imdecode(np.frombuffer(SHEET.read_bytes(), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert sheet is not None
    shapes = []
    for font, (stroke, blur), wide, tall in product(
        np.vsplit(sheet, len(sheet) // (2 * HEIGHT)), _PRINTS, _WIDE, _TALL
    ):
        reweigh = cv2.erode if stroke > 0 else cv2.dilate
        row = reweigh(font, np.ones((abs(stroke), abs(stroke)), np.uint8))
        stretch = np.array([[wide, 0, CELL * (1 - wide)], [0, tall, HEIGHT * (1 - tall)]]) / 2
        for cell in np.hsplit(row, len(ALPHABET)):
            shape = cv2.GaussianBlur(cv2.warpAffine(cell, stretch, (CELL, HEIGHT), borderValue=(255,)), (0, 0), blur)
            shapes.append(cv2.resize(shape, _SIZE, interpolation=cv2.INTER_AREA).ravel())
    return _normalised(np.array(shapes, np.float32))


def _normalised(rows: Scores) -> Scores:
    rows = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6))
