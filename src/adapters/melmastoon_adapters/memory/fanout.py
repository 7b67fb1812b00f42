from collections.abc import Callable

from melmastoon_core.chat.values import Push


class MemoryFanout:
    def __init__(self) -> None:
        self._listeners: dict[str, tuple[Callable[[Push], None], ...]] = {}

    def publish(self, project_id: str, push: Push) -> None:
        for listener in self._listeners.get(project_id, ()):
            listener(push)

    def listen(self, project_id: str, listener: Callable[[Push], None]) -> Callable[[], None]:
        self._listeners[project_id] = (*self._listeners.get(project_id, ()), listener)

        def stop() -> None:
            if rest := tuple(each for each in self._listeners.pop(project_id, ()) if each is not listener):
                self._listeners[project_id] = rest

        return stop
