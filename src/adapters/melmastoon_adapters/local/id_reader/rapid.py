"""Reads strips with the recognition model that comes inside rapidocr's wheel.

The model is run directly. rapidocr's own pipeline may download, takes seconds, and drops fillers from long runs.
"""

import functools
import importlib.util
import string
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from melmastoon_adapters.local.id_reader.strips import CELL, Strips, redrawn
from melmastoon_core.capabilities.vision_id_ocr.mrz import FILLER, UNREAD

_ALPHABET = string.digits + string.ascii_uppercase + FILLER
_HEIGHT = 48
_STEP = 8
"""The model gives one guess for this many columns."""


class RapidOcr:
    name = "rapidocr"
    renderings = 4

    def __init__(self, model: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        # Class 0 is the blank between characters.
        known = ["", *self._session.get_modelmeta().custom_metadata_map["character"].splitlines()]
        self._upper = [known.index(character) for character in _ALPHABET]
        self._lower = [known.index(character.lower()) for character in _ALPHABET]

    def read(self, strips: Strips, rendering: int) -> list[str]:
        cell, stroke, margin = ((24, 0, 0), (32, 1, 4), (24, -1, 6), (32, 0, 0))[rendering]
        return [self._line(redrawn(image, stroke, margin), cell) for image in strips.images]

    def _line(self, image: MatLike, cell: int) -> str:
        width = image.shape[1] // CELL
        scaled = cv2.resize(image, (width * cell, _HEIGHT), interpolation=cv2.INTER_AREA)
        pixels = np.pad(scaled, ((0, 0), (_STEP, _STEP)), constant_values=255).astype(np.float32) / 127.5 - 1
        (guesses,) = self._session.run(None, {self._session.get_inputs()[0].name: np.tile(pixels, (1, 3, 1, 1))})[0]
        likely = np.maximum(guesses[:, self._upper], guesses[:, self._lower])
        cells = likely[1 : 1 + width * cell // _STEP].reshape(width, -1, len(_ALPHABET)).max(axis=1)
        in_sequence = np.where(likely.max(axis=1) > guesses[:, 0], likely.argmax(axis=1), -1)
        read = in_sequence[(in_sequence >= 0) & (np.diff(in_sequence, prepend=-1) != 0)]
        if len(read) == width:
            return "".join(_ALPHABET[index] for index in read)
        return "".join(_ALPHABET[each.argmax()] if each.max() > 0.002 else UNREAD for each in cells)


@functools.cache
def installed() -> RapidOcr | None:
    package = importlib.util.find_spec("rapidocr")
    if package is None or package.origin is None or importlib.util.find_spec("onnxruntime") is None:
        return None
    model = max(Path(package.origin).parent.glob("models/*_rec*.onnx"), default=None)
    return RapidOcr(model) if model else None
