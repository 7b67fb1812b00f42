from collections.abc import Callable

from melmastoon_core.chat.values import Push


class MemoryFanout:
    """Reaches this process alone."""

    def __init__(self) -> None:
        self._deliver: Callable[[str, Push], None] = lambda thread_id, push: None

    def receive(self, deliver: Callable[[str, Push], None]) -> None:
        self._deliver = deliver

    def publish(self, thread_id: str, push: Push) -> None:
        self._deliver(thread_id, push)

    def announce(self) -> None:
        """Tell the other processes that the log has grown. Here, they find out at their next poll."""
