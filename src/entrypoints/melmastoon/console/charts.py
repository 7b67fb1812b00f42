"""The geometry of the charts. The templates draw them as SVG, so that they need no script and no inline style."""

import math
from collections.abc import Sequence

import attrs


@attrs.frozen
class Scale:
    """Maps values onto a stretch of the drawing."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low or 1) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        step = _step(self.high - self.low)
        return [n * step for n in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)]


def from_zero(values: Sequence[float], start: float, end: float, least: float = 4) -> Scale:
    """Ends at a round number."""
    top = max([least, *values])
    return Scale(0, math.ceil(top / _step(top)) * _step(top), start, end)


def points(x: Scale, y: Scale, values: Sequence[float], first: int = 0) -> list[str]:
    return [f"{x(index)},{y(value)}" for index, value in enumerate(values, first)]


def _step(span: float) -> float:
    power: float = 10 ** math.floor(math.log10(span / 4 or 1))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 5)
