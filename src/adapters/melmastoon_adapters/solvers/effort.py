"""How much of its allowance a search has used."""

import time
from collections.abc import Callable

Clock = Callable[[], float]


class Effort:
    """Work is counted, in the microseconds that it takes on a modest core, so the same input gives the same answer.

    The clock has a say only where the machine falls far behind the count. It then hurries the search along, so that
    all is used at `backstop_s`.
    """

    def __init__(self, work_s: float, backstop_s: float, clock: Clock = time.monotonic) -> None:
        self.allowed = work_s * 1e6
        self._counted = 0.0
        self._backstop_s = backstop_s
        self._clock = clock
        self._started = clock()

    def count(self, microseconds: float) -> None:
        self._counted += microseconds

    @property
    def elapsed_s(self) -> float:
        return self._clock() - self._started

    @property
    def left_s(self) -> float:
        return self._backstop_s - self.elapsed_s

    @property
    def used(self) -> float:
        """From 0 to 1, and beyond."""
        return max(self._counted / self.allowed, 1.5 * self.elapsed_s / self._backstop_s - 0.5)
