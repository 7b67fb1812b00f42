"""How a process learns that what it holds in memory has gone stale."""

from collections.abc import Callable
from typing import Protocol


class Changes(Protocol):
    def watch(self, subject: str, callback: Callable[[], None]) -> None:
        """Call back after each commit that changes `subject`: at once in this process, within a second in others."""
