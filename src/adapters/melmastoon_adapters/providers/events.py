"""Server-sent events, as providers really send them."""

import re

_ONE_EVENT = re.compile(rb"data: (\{.*+)\n\n")
_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")


class EventSplitter:
    """A line with no field name counts as data: Google sends a late error as bare JSON, which a strict parser drops."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._lines: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        """The data of each event that these bytes complete. No bytes mean the end, which completes the last event."""
        if not (self._unfinished or self._lines) and (alone := _ONE_EVENT.fullmatch(data)):
            return [alone[1]]
        self._unfinished.append(data or b"\n\n")
        if data and b"\n" not in data:
            return []
        lines = b"".join(self._unfinished).split(b"\n")
        self._unfinished = [rest] if (rest := lines.pop()) else []
        events, event = [], self._lines
        for line in lines:
            if line.startswith(b"data:"):
                event.append(line[5:])
            elif not line or line == b"\r":
                if joined := b"\n".join(event).strip():
                    events.append(joined)
                event.clear()
            elif not line.startswith(_OTHER_FIELDS):
                event.append(line)
        return events
