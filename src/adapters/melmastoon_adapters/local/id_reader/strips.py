"""Straightens a block's lines into strips in which each character has a cell of the same size."""

import attrs
import cv2
import numpy as np
from cv2.typing import MatLike

from melmastoon_adapters.local.id_reader.locate import Block, Line, Vector

CELL = 32
HEIGHT = 56
_MARGIN = 2
"""Cells that are looked at beyond each end of a line."""
_WIDTHS = {2: (44, 36), 3: (30,)}


@attrs.frozen(eq=False)
class Strips:
    images: tuple[MatLike, ...]
    """Black on white, a whole number of cells wide."""
    regularity: float
    """How evenly the characters are spaced, from 0 to 1. The zone's font has a fixed pitch, and most others do not."""

    def both_ways_up(self) -> tuple["Strips", "Strips"]:
        """The likelier first: fillers are lighter than letters, and stand on the right."""
        turned = Strips(tuple(cv2.flip(image, -1) for image in reversed(self.images)), self.regularity)
        left, right = np.hsplit(np.vstack(self.images), 2)
        return (self, turned) if left.mean() <= right.mean() else (turned, self)


def redrawn(image: MatLike, stroke: int, margin: int) -> MatLike:
    """Another rendering of a strip: its strokes sharpened (-1) or thickened (1), and a margin above and below."""
    if stroke > 0:
        image = cv2.erode(image, np.ones((2, 2), np.uint8))
    elif stroke < 0:
        image = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 3), -1, 20)
    return np.pad(image, ((margin, margin), (0, 0)), constant_values=255)


def straighten(photo: MatLike, block: Block) -> Strips:
    # A zone's lines start and end under each other, which shows how far the photo is skewed.
    starts, ends = block[-1].path[[0, -1]] - block[0].path[[0, -1]]
    options = [_strips(photo, block, None, width) for width in _WIDTHS[len(block)]]
    best = max(options, key=lambda strips: strips.regularity)
    width = _WIDTHS[len(block)][options.index(best)]
    skewed = _strips(photo, block, (starts + ends) / 2, width)
    return max(best, skewed, key=lambda strips: strips.regularity)


def _strips(photo: MatLike, block: Block, down: Vector | None, width: int) -> Strips:
    gridded = [_on_grid(_sampled(photo, line, down, width), width) for line in block]
    return Strips(tuple(image for image, _ in gridded), min(regularity for _, regularity in gridded))


def _sampled(photo: MatLike, line: Line, down: Vector | None, width: int) -> MatLike:
    normal = np.array([-line.along[1], line.along[0]]) / line.length
    step = normal if down is None else down / (down @ normal)
    # The ink is a third of a cell shorter than the cells that hold it.
    places = (np.arange((width + 2 * _MARGIN) * CELL) / CELL - _MARGIN - 1 / 6) / (width - 1 / 3)
    middle = np.vander(places, 3) @ np.polyfit(np.linspace(0, 1, len(line.path)), line.path, 2)
    pitch = line.length / width
    rows = np.linspace(-0.85, 0.85, HEIGHT) * np.clip(line.height, 0.85 * pitch, 1.3 * pitch)
    where = (middle + rows[:, None, None] * step).astype(np.float32)
    strip = cv2.remap(photo, where[..., 0], where[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return _evenly_lit(cv2.GaussianBlur(strip, (0, 0), 0.8))


def _evenly_lit(strip: MatLike) -> MatLike:
    paper = cv2.blur(cv2.morphologyEx(strip, cv2.MORPH_CLOSE, np.ones((CELL, CELL), np.uint8)), (CELL, CELL))
    darkness = 1 - strip / np.maximum(paper, 1).astype(np.float32)
    darkest = cv2.dilate(darkness[HEIGHT // 4 : -HEIGHT // 4].max(axis=0, keepdims=True), np.ones((1, 3 * CELL)))
    darkest = np.maximum(cv2.blur(darkest, (3 * CELL, 1)), max(0.5 * float(np.median(darkest)), 0.02))
    return np.asarray(255 * np.clip(1.12 - 1.15 * darkness / darkest, 0, 1), np.uint8)


def _on_grid(strip: MatLike, width: int) -> tuple[MatLike, float]:
    """Ink rises and falls once in each cell. The phase of that wave places the cells, even under perspective."""
    ink = 255.0 - strip[HEIGHT // 5 : -HEIGHT // 5].mean(axis=0)
    wave = ink - _smooth(ink, CELL / 2)
    columns = np.arange(len(ink))
    phase = 2 * np.pi * columns / CELL
    for reach in (1.2, 2):
        turned = wave * np.exp(-1j * phase)
        beat = _smooth(turned.real, reach * CELL) + 1j * _smooth(turned.imag, reach * CELL)
        phase = phase + _smooth(np.unwrap(np.angle(beat)), reach * CELL)
    inside = slice(_MARGIN * CELL, -_MARGIN * CELL)
    strength = abs((wave * np.exp(-1j * phase))[inside].mean()) * 2**0.5 / (wave[inside].std() + 1e-6)
    cells = np.maximum.accumulate(phase) / (2 * np.pi) + 0.5
    # The line may have been traced a cell too short or too long, so take the run of cells with the most ink.
    numbers = np.floor(cells - np.floor(cells[0])).astype(int)
    amounts = np.bincount(numbers, ink, minlength=width)
    amounts = np.minimum(amounts, np.percentile(amounts, 25))
    traced = np.bincount(numbers[inside], minlength=len(amounts)) * amounts.max() / CELL
    first = np.floor(cells[0]) + np.argmax(np.convolve(amounts + traced / 2, np.ones(width), "valid"))
    source = np.interp(first + (np.arange(width * CELL) + 0.5) / CELL, cells, columns)
    x, y = np.meshgrid(source.astype(np.float32), np.arange(HEIGHT, dtype=np.float32))
    miscount = abs(cells[inside][-1] - cells[inside][0] - width)
    return cv2.remap(strip, x, y, cv2.INTER_LINEAR), float(strength / max(1, miscount / 1.5))


def _smooth(values: Vector, sigma: float) -> Vector:
    return np.asarray(cv2.GaussianBlur(values[None], (0, 1), sigma, borderType=cv2.BORDER_REPLICATE)[0], np.float64)
