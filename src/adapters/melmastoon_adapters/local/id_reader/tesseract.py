"""Reads strips with the Tesseract program.

Its English model takes fillers for K, C, L or S. So fillers are told by their shape, and it sees only the rest.
"""

import io
import os
import re
import shutil
import string
import subprocess
from itertools import pairwise

import attrs
import cv2
import numpy as np
from cv2.typing import MatLike
from PIL import Image

from melmastoon_adapters.local.id_reader import shapes
from melmastoon_adapters.local.id_reader.strips import CELL, Strips, redrawn
from melmastoon_core.capabilities.vision_id_ocr.mrz import FILLER, UNREAD

_PATIENCE_S = 10
_OPTIONS = ("--psm", "7", "--dpi", "300", "-c", f"tessedit_char_whitelist={string.ascii_uppercase}{string.digits}")
_SWITCHED_OFF = ("load_system_dawg", "load_freq_dawg", "load_number_dawg", "load_punc_dawg", "tessedit_do_invert")
_RENDERINGS = ((32, 0, True), (28, -1, True), (32, 1, True), (26, 0, False))
"""The width of a cell, the change to the strokes, and whether words end with their fields."""
# Where a line of data changes between digits and letters. Tesseract reads a word of one kind far better.
_BREAKS = {(2, 0): (5,), (2, 1): (10, 13, 21, 28), (3, 0): (5,), (3, 1): (8, 15, 18)}


@attrs.frozen
class Tesseract:
    program: str
    name = "tesseract"

    def read(self, strips: Strips, rendering: int) -> list[str]:
        cell, stroke, by_field = _RENDERINGS[rendering]
        lines = [[each if each == FILLER else UNREAD for each in line] for line in shapes.read(strips)]
        words, pages = [], []
        for number, (line, image) in enumerate(zip(lines, strips.images, strict=True)):
            cells = np.hsplit(redrawn(image, stroke, 0), len(line))
            for places in _words(line, _BREAKS.get((len(lines), number), ()) if by_field else ()):
                words.append((line, places))
                pages.append(_page(np.hstack([cells[place] for place in places]), cell))
        for (line, places), text in zip(words, self._texts(pages), strict=False):
            if len(text) == len(places):
                for place, character in zip(places, text, strict=True):
                    line[place] = character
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


def _words(line: list[str], breaks: tuple[int, ...]) -> list[list[int]]:
    """The places of each word. A character on its own is read badly, so it joins a neighbour."""
    words: list[list[int]] = []
    for run in re.finditer(f"[^{FILLER}]+", "".join(line)):
        edges = [run.start(), *(place for place in breaks if run.start() < place < run.end()), run.end()]
        for start, end in pairwise(edges):
            if words and 1 in (end - start, len(words[-1])):
                words[-1] += range(start, end)
            else:
                words.append(list(range(start, end)))
    return words


def _page(word: MatLike, cell: int) -> Image.Image:
    scaled = cv2.resize(word, (word.shape[1] // CELL * cell, 48), interpolation=cv2.INTER_AREA)
    return Image.fromarray(np.pad(scaled, 12, constant_values=255))
