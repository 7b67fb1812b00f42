"""Reads strips with the recognition model that comes inside rapidocr's wheel.

The model is run directly. rapidocr's own pipeline may download, takes seconds, and drops fillers from long runs.
"""

import functools
import importlib.util
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from melmastoon_adapters.local.id_reader.spelling import ALPHABET, Scores, spelled
from melmastoon_adapters.local.id_reader.strips import CELL, Strips, redrawn

_HEIGHT = 48
_STEP = 8
"""The model gives one guess for this many columns."""


class RapidOcr:
    name = "rapidocr"

    def __init__(self, model: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        # Class 0 is the blank between characters.
        known = ["", *self._session.get_modelmeta().custom_metadata_map["character"].splitlines()]
        self._upper = [known.index(character) for character in ALPHABET]
        self._lower = [known.index(character.lower()) for character in ALPHABET]

    def read(self, strips: Strips, rendering: int) -> list[str]:
        cell, stroke, margin = ((24, 0, 0), (32, 1, 4), (24, -1, 6), (32, 0, 0))[rendering]
        return spelled([self._scores(redrawn(image, stroke, margin), cell) for image in strips.images], least=1e-5)

    def _scores(self, image: MatLike, cell: int) -> Scores:
        width = image.shape[1] // CELL
        scaled = cv2.resize(image, (width * cell, _HEIGHT), interpolation=cv2.INTER_AREA)
        pixels = np.pad(scaled, ((0, 0), (_STEP, _STEP)), constant_values=255).astype(np.float32) / 127.5 - 1
        (guesses,) = self._session.run(None, {self._session.get_inputs()[0].name: np.tile(pixels, (1, 3, 1, 1))})[0]
        likely = np.maximum(guesses[:, self._upper], guesses[:, self._lower])
        in_sequence = np.where(likely.max(axis=1) > guesses[:, 0], likely.argmax(axis=1), -1)
        characters = likely[(in_sequence >= 0) & (np.diff(in_sequence, prepend=-1) != 0)]
        if len(characters) != width:
            # It skipped or doubled some, so go by where each cell lies.
            characters = likely[1 : 1 + width * cell // _STEP].reshape(width, -1, len(ALPHABET)).max(axis=1)
        return np.asarray(characters)


@functools.cache
def installed() -> RapidOcr | None:
    package = importlib.util.find_spec("rapidocr")
    if package is None or package.origin is None or importlib.util.find_spec("onnxruntime") is None:
        return None
    model = max(Path(package.origin).parent.glob("models/*_rec*.onnx"), default=None)
    return RapidOcr(model) if model else None
