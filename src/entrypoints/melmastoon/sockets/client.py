"""One admitted socket, and what is sent to it."""

import asyncio
import logging
from typing import Any

import attrs

from melmastoon.sockets.server import ack_packet, event_packet
from melmastoon.sockets.transport import Socket
from melmastoon_core.access import Customer
from melmastoon_core.chat.feed import Listener
from melmastoon_core.chat.values import Push, Thread
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.json_values import storable

log = logging.getLogger(__name__)


@attrs.define(eq=False)
class Client:
    sid: str
    socket: Socket
    customer: Customer
    thread: Thread
    wants_cursors: bool
    listener: Listener | None = None
    replay: asyncio.Task[None] | None = None
    token_timer: asyncio.TimerHandle | None = None
    uncommitted: int = 0
    """The weight of its messages that wait for their commit."""

    def emit(self, event: str, data: Any) -> None:
        self.socket.write(event_packet(event, data))

    def push(self, push: Push) -> None:
        with_cursor = self.wants_cursors and push.cursor is not None
        self.socket.write(event_packet(push.event, {**push.data, "cursor": push.cursor} if with_cursor else push.data))

    def confirm(self, event: str, data: Any, ack_id: int | None) -> None:
        """As an event and to the callback, since the specification can be read either way."""
        if ack_id is None:
            self.socket.write(event_packet(event, data))
        else:
            self.socket.write(event_packet(event, data), ack_packet(ack_id, data))


def refuse(socket: Socket, error: BaseException, payload: Any = None) -> None:
    if not isinstance(error, MelmastoonError):
        log.error("socket.event_failed", exc_info=error)
        error = MelmastoonError("Something failed on our side.")
    data = {"status": "error", "code": error.code, "message": storable(str(error))}
    if isinstance(payload, dict) and isinstance(client_id := payload.get("clientMessageId"), str):
        data["clientMessageId"] = storable(client_id[:200])
    socket.write(event_packet("exception", data))
