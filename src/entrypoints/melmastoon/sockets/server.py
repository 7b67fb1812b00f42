"""python-socketio's server on our transport, with events whose ack may follow later."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
import socketio
from socketio.packet import Packet

from melmastoon.sockets.transport import EngineServer

NAMESPACE = "/agent-chat"
_EVENT = f"42{NAMESPACE},".encode()
_ACK = f"43{NAMESPACE},".encode()

Handler = Callable[[str, Any, int | None], Awaitable[None]]
"""Gets the transport's id, the payload, and the id to acknowledge with."""


def event_packet(event: str, data: Any) -> bytes:
    return _EVENT + orjson.dumps((event, data))


def ack_packet(ack_id: int, data: Any) -> bytes:
    return b"%b%d%b" % (_ACK, ack_id, orjson.dumps((data,)))


class _Json:
    dumps = staticmethod(json.dumps)

    @staticmethod
    def loads(text: str) -> Any:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            return json.loads(text)  # It lets half a surrogate pair through, to be refused with a reason.


class _Packet(Packet):  # type: ignore[misc]
    # The server's `json` option would set this for every server in the process.
    json = _Json


class _Rooms(socketio.AsyncManager):  # type: ignore[misc]
    """The library looks through every room when a socket leaves, so that all leaving takes quadratic time."""

    def __init__(self) -> None:
        super().__init__()
        self._joined: dict[str, list[Any]] = {}

    def basic_enter_room(self, sid: str, namespace: str, room: Any, eio_sid: str | None = None) -> None:
        super().basic_enter_room(sid, namespace, room, eio_sid)
        if room not in (joined := self._joined.setdefault(sid, [])):
            joined.append(room)

    def basic_disconnect(self, sid: str, namespace: str, **_: Any) -> None:
        for room in self._joined.pop(sid, ()):
            self.basic_leave_room(sid, namespace, room)
        self.callbacks.pop(sid, None)
        for pending in (self.pending_connect, self.pending_disconnect):
            if sid in pending.get(namespace, ()):
                pending[namespace].remove(sid)


class SocketServer(socketio.AsyncServer):  # type: ignore[misc]
    eio: EngineServer

    def __init__(self, log: Any) -> None:
        super().__init__(
            client_manager=_Rooms(),
            serializer=_Packet,
            async_mode="aiohttp",
            # A refusal is then `connect` and `disconnect`, as in NestJS, after which no client retries.
            always_connect=True,
            # Handlers that overlap would reorder a client's messages.
            async_handlers=False,
            cors_allowed_origins="*",
            logger=log,
            engineio_logger=log,
        )
        self.direct: dict[str, Handler] = {}

    def _engineio_server_class(self) -> type[EngineServer]:
        return EngineServer

    async def _handle_event(self, eio_sid: str, namespace: str | None, id: int | None, data: Any) -> None:
        if namespace == NAMESPACE and (handler := self.direct.get(data[0])):
            await handler(eio_sid, data[1] if len(data) > 1 else None, id)
        else:
            await super()._handle_event(eio_sid, namespace, id, data)
