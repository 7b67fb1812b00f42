"""Time and new ids, which reach the core as a port."""

from datetime import datetime
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime:
        """The time in UTC, in whole milliseconds so that it survives storage unchanged."""

    def monotonic(self) -> float:
        """Seconds from an arbitrary start, for deadlines and latencies."""

    def new_id(self) -> str:
        """A UUID that sorts by the time of its making."""
