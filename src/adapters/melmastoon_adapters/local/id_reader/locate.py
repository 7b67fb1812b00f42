"""Finds the zone at any angle and size: two or three long lines of ink, as long as each other and close together."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import permutations

import attrs
import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

Vector = NDArray[np.float64]

# The photo is searched at each of these sizes, so that in one of them a gap between characters is under _BRIDGE pixels.
_SIDES = (800, 500, 1300, 2100)
_BRIDGE = 19
_ANGLES = range(0, 180, 15)
_SAMPLES = 12
_ENOUGH_POINTS = 4000
_MAX_LINES = 40


@attrs.frozen(eq=False)
class Line:
    """In the photo's pixels. The path follows the middle of the characters, also across a bent page."""

    path: Vector
    height: float

    @property
    def along(self) -> Vector:
        return np.asarray(self.path[-1] - self.path[0])

    @cached_property
    def middle(self) -> list[float]:
        return list(self.path.mean(axis=0).tolist())

    @cached_property
    def length(self) -> float:
        return math.hypot(*self.along)

    def reversed(self) -> "Line":
        return Line(self.path[::-1], self.height)


Block = tuple[Line, ...]
"""Lines from the top down, if the block is the right way up."""


def blocks_in(photo: MatLike) -> Iterator[list[Block]]:
    """For each size in turn, the blocks that have the shape of a zone."""
    for side in _SIDES:
        scale = side / max(photo.shape)
        if min(photo.shape) * scale < _BRIDGE or scale > 4:
            continue
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        ink = _ink(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=method))
        found = [block for angle in _ANGLES for block in _blocks(_lines(ink, angle, scale))]
        # A page of print has many such blocks. A zone's lines are among the longest and the most alike.
        yield sorted(found, key=_unevenness)


def _unevenness(block: Block) -> float:
    lengths = [line.length for line in block]
    return (max(lengths) / min(lengths) - 0.95) / min(lengths)


def _ink(grey: MatLike) -> MatLike:
    """Dark against its own surroundings, so that shadows and glare do not count."""
    square = np.ones((11, 11), np.uint8)
    grey = cv2.GaussianBlur(grey, (0, 0), 0.7)
    darkness = 255 - cv2.divide(grey, cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square), scale=255)
    darkest_near = cv2.dilate(darkness, square, iterations=2)
    return ((darkness > darkest_near // 5 * 2) & (darkness > 22)).astype(np.uint8)


def _lines(ink: MatLike, angle: int, scale: float) -> list[Line]:
    stroke = _stroke(angle)
    # Closing joins the characters of a line; opening parts it from borders that cross it.
    smeared = cv2.morphologyEx(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, stroke), cv2.MORPH_OPEN, stroke)
    contours, _ = cv2.findContours(smeared, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    long = []
    for contour in contours:
        if len(contour) < 30 or (area := cv2.contourArea(contour, oriented=True)) > -400:  # Holes count as positive.
            continue
        thickness, length = sorted(cv2.minAreaRect(contour)[1])
        if length > 7 * thickness and 15 < length**2 / -area < 110:
            long.append((length, contour))
    return [_traced(contour, scale) for _, contour in sorted(long, key=lambda each: -each[0])[:_MAX_LINES]]


def _stroke(angle: int) -> MatLike:
    kernel = np.zeros((_BRIDGE, _BRIDGE), np.uint8)
    middle = _BRIDGE // 2
    for step in np.linspace(-middle, middle, 2 * _BRIDGE + 1):
        x, y = step * math.cos(math.radians(angle)), step * math.sin(math.radians(angle))
        kernel[middle + round(y), middle + round(x)] = 1
    return kernel


def _traced(contour: MatLike, scale: float) -> Line:
    left, top, width, height = cv2.boundingRect(contour)
    mask = np.zeros((height, width), np.uint8)
    cv2.drawContours(mask, [contour], 0, (1,), cv2.FILLED, offset=(-left, -top))
    inside = np.argwhere(mask)
    points = (inside[:: 1 + len(inside) // _ENOUGH_POINTS, ::-1] + (left + 0.5, top + 0.5)) / scale - 0.5
    centre = points.mean(axis=0)
    along = np.linalg.eigh(np.cov(points.T))[1][:, 1]
    across = np.array([-along[1], along[0]])
    x, y = (points - centre) @ along, (points - centre) @ across
    curve = np.polyfit(x, y, 2)
    xs = np.linspace(x.min(), x.max(), _SAMPLES)
    low, high = np.percentile(y - np.polyval(curve, x), (2, 98))
    return Line(centre + np.outer(xs, along) + np.outer(np.polyval(curve, xs), across), float(high - low))


def _blocks(lines: list[Line]) -> Iterator[Block]:
    if len(lines) < 2:
        return
    lines = [line if line.along @ lines[0].along >= 0 else line.reversed() for line in lines]
    below = {upper: lower for upper, lower in permutations(lines, 2) if _follows(upper, lower)}
    for first, second in below.items():
        block = (first, second, below[second]) if second in below else (first, second)
        if len(block) == 3:
            yield block
        yield first, second


def _follows(upper: Line, lower: Line) -> bool:
    if not 0.85 < upper.length / lower.length < 1.18 or math.dist(upper.middle, lower.middle) > 0.13 * upper.length:
        return False
    along = upper.along / upper.length
    ends = (lower.path[[0, -1]] - upper.path[[0, -1]]) / upper.length
    shifts, gaps = ends @ along, ends @ (-along[1], along[0])
    return bool(np.all(np.abs(shifts) < 0.08) and np.all((gaps > 0.025) & (gaps < 0.09)))
