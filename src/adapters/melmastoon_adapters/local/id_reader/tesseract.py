"""Reads strips with the Tesseract program.

Its English model takes fillers for K, C, L or S. So fillers are told by their shape, and it sees only the rest.
"""

import io
import os
import re
import shutil
import string
import subprocess

import attrs
import cv2
import numpy as np
from cv2.typing import MatLike
from PIL import Image

from melmastoon_adapters.local.id_reader.strips import CELL, HEIGHT, Strips, redrawn
from melmastoon_core.capabilities.vision_id_ocr.mrz import FILLER, UNREAD

_PATIENCE_S = 10
_OPTIONS = ("--psm", "7", "--dpi", "300", "-c", f"tessedit_char_whitelist={string.ascii_uppercase}{string.digits}")
_SWITCHED_OFF = ("load_system_dawg", "load_freq_dawg", "load_number_dawg", "load_punc_dawg", "tessedit_do_invert")
# Where a line of data changes between digits and letters. Tesseract reads a word of one kind far better.
_BREAKS = {(2, 1): (10, 13, 20, 21, 28), (3, 0): (5,), (3, 1): (7, 8, 15, 18)}


@attrs.frozen
class Tesseract:
    program: str
    name = "tesseract"
    renderings = 4

    def read(self, strips: Strips, rendering: int) -> list[str]:
        cell, stroke, by_field = ((24, 0, True), (22, 0, False), (28, 1, True), (26, -1, False))[rendering]
        lines = [[FILLER if is_filler else UNREAD for is_filler in _fillers(image)] for image in strips.images]
        words, pages = [], []
        for number, (line, image) in enumerate(zip(lines, strips.images, strict=True)):
            drawn = redrawn(image, stroke, 0)
            for start, end in _words(line, _BREAKS.get((len(lines), number), ()) if by_field else ()):
                words.append((line, start, end))
                pages.append(_page(drawn[:, start * CELL : end * CELL], cell))
        for (line, start, end), text in zip(words, self._texts(pages), strict=False):
            if len(text) == end - start:
                line[start:end] = text
            elif end - start == 1 and text:
                line[start] = text[0]
        return ["".join(line) for line in lines]

    def _texts(self, pages: list[Image.Image]) -> list[str]:
        """One run for all words, since starting the program costs more than reading them."""
        if not pages:
            return []
        file = io.BytesIO()
        pages[0].save(file, "TIFF", save_all=True, append_images=pages[1:])
        settings = [part for name in _SWITCHED_OFF for part in ("-c", f"{name}=0")]
        try:
            done = subprocess.run(
                [self.program, "stdin", "stdout", *_OPTIONS, *settings],
                input=file.getvalue(),
                capture_output=True,
                timeout=_PATIENCE_S,
                check=True,
                env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            )
        except (OSError, subprocess.SubprocessError):
            return []  # The other engine, or a person, reads it.
        return ["".join(page.split()) for page in done.stdout.decode(errors="replace").split("\f")]


def installed() -> Tesseract | None:
    program = shutil.which("tesseract")
    return Tesseract(program) if program else None


def _words(line: list[str], breaks: tuple[int, ...]) -> list[tuple[int, int]]:
    words: list[tuple[int, int]] = []
    for run in re.finditer(f"[^{FILLER}]+", "".join(line)):
        inner = [place for place in breaks if run.start() < place < run.end()]
        words += zip([run.start(), *inner], [*inner, run.end()], strict=True)
    return words


def _page(word: MatLike, cell: int) -> Image.Image:
    scaled = cv2.resize(word, (word.shape[1] // CELL * cell, 48), interpolation=cv2.INTER_AREA)
    return Image.fromarray(np.pad(scaled, 12, constant_values=255))


def _fillers(image: MatLike) -> list[bool]:
    """A cell holds a filler if it looks more like one than like any of the shapes that come closest."""
    padded = np.pad(image, ((0, 0), (3, 3)), constant_values=255)
    found = []
    for left in range(0, image.shape[1], CELL):
        cell = padded[:, left : left + CELL + 6]
        likeness = {
            name: max(float(cv2.matchTemplate(cell, shape, cv2.TM_CCOEFF_NORMED).max()) for shape in shapes)
            for name, shapes in _SHAPES.items()
        }
        found.append(likeness[FILLER] > 0.6 and likeness[FILLER] == max(likeness.values()))
    return found


def _drawn(*strokes: list[tuple[float, float]]) -> list[MatLike]:
    """Strokes within a square from -1 to 1, thin and sharp as well as thick and blurred."""
    shapes = []
    for half_height in (13, 16):
        for thickness, blur in ((3, 1.3), (5, 2.5)):
            shape = np.full((HEIGHT - 10, CELL), 255, np.uint8)
            points = [np.array(stroke) * (9, half_height) + (CELL / 2, len(shape) / 2) for stroke in strokes]
            cv2.polylines(shape, [each.round().astype(np.int32) for each in points], False, (0,), thickness)
            shapes.append(cv2.GaussianBlur(shape, (0, 0), blur))
    return shapes


_SHAPES = {
    FILLER: _drawn([(1, -1), (-1, 0), (1, 1)]),
    "K": _drawn([(1, -1), (-0.7, 0), (1, 1)], [(-0.8, -1), (-0.8, 1)]),
    "C": _drawn([(0.8, -0.7), (0.1, -1), (-0.7, -0.5), (-0.7, 0.5), (0.1, 1), (0.8, 0.7)]),
    "4": _drawn([(0.1, -1), (-1, 0.5), (1, 0.5)], [(0.5, 0), (0.5, 1)]),
    "X": _drawn([(-1, -1), (1, 1)], [(1, -1), (-1, 1)]),
    "6": _drawn([(0.4, -1), (-1, 0.3), (-0.6, 1), (0.6, 1), (1, 0.3), (0.4, -0.2), (-0.6, -0.1)]),
}
