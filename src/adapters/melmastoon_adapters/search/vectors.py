"""Exact search by cosine.

A vector is signed bytes, on disk and in memory. Their products add up exactly in float32, in any order, so a score
does not depend on where its row lies.
"""

from array import array

import numpy as np
from numpy.typing import NDArray


def packed(vector: NDArray[np.floating]) -> bytes:
    return bytes(np.rint(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes())


def leaders(scores: NDArray[np.floating], count: int) -> dict[int, float]:
    """The best `count` positive scores by slot, and any that tie with the last."""
    positive = scores[scores > 0]
    least = np.partition(positive, -count)[-count] if len(positive) > count else np.finfo(np.float32).tiny
    slots = np.flatnonzero(scores >= least)
    return dict(zip(slots.tolist(), scores[slots].tolist(), strict=True))


class VectorIndex:
    def __init__(self, dimensions: int) -> None:
        self._dimensions = dimensions
        # These grow in place, which a numpy array cannot.
        self._rows = bytearray()
        self._scales = array("d")

    @property
    def memory(self) -> int:
        return len(self._rows)

    def put(self, slot: int, vector: bytes) -> None:
        """Slots rise. Those that are passed over match nothing."""
        skipped = slot - len(self._scales)
        self._rows += bytes(self._dimensions * skipped) + vector
        self._scales.extend([*[0.0] * skipped, _unpacked(vector)[1]])

    def remove(self, slots: range) -> None:
        for slot in slots:
            self._scales[slot] = 0

    def similarities(self, query: bytes) -> NDArray[np.float64]:
        row, scale = _unpacked(query)
        # Not `@`, which needs the rows as floats and keeps a BLAS thread spinning on every core.
        products = np.einsum("ij,j", np.frombuffer(self._rows, np.int8).reshape(-1, self._dimensions), row)
        return np.asarray(products * np.asarray(self._scales) * scale)


def _unpacked(vector: bytes) -> tuple[NDArray[np.float32], float]:
    row = np.frombuffer(vector, np.int8).astype(np.float32)
    return row, 1 / (float(row @ row) ** 0.5 or 1)
