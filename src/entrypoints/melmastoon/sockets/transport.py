"""Engine.IO's socket, mended and made lean, by subclassing so that a host's own servers are left as they are.

As it comes, it loses long-polled messages (it takes a short read for the whole body, and drops a POST of over 16
packets), queues without bound for a slow client, and spends two tasks and two timers on every packet.
"""

import asyncio
import contextlib
import logging
import struct
import time
from collections.abc import Callable
from typing import Any

import engineio
from aiohttp import WSMsgType, web
from engineio import packet
from engineio.async_socket import AsyncSocket
from engineio.exceptions import ContentTooLongError, EngineIOError

from melmastoon_adapters.background import cancel

log = logging.getLogger(__name__)

MAX_PACKET_BYTES = 4_000_000
"""Room for the largest message from a client that escapes all but ASCII."""
MAX_BACKLOG_BYTES = 8_000_000
_ROOMY_BYTES = 256_000
_BYTES_PER_QUEUED = 300
_PACE_S = 0.02
_CLOSE_S = 2
_FINAL_TEXT = 0x81
_SEPARATOR = "\x1e"


class Socket(AsyncSocket):  # type: ignore[misc]
    server: "EngineServer"
    closed: bool
    closing: bool
    connected: bool
    last_ping: float | None

    def __init__(self, server: "EngineServer", sid: str) -> None:
        super().__init__(server, sid)
        self._websocket: web.WebSocketResponse | None = None
        self._wire: asyncio.Transport | None = None
        self._queued_bytes = 0
        self._ping: asyncio.TimerHandle | None = None
        self._cut_off = False

    @property
    def backlog(self) -> int:
        """The bytes that the client has not taken yet."""
        return self._queued_bytes if self._wire is None else self._wire.get_write_buffer_size()

    def write(self, *packets: bytes) -> None:
        """Send encoded packets without waiting, and on a WebSocket in one system call."""
        if self.closed or self._cut_off:
            return
        if self.backlog > MAX_BACKLOG_BYTES:
            self._drop_slow_client()
        elif self._wire is None:
            for each in packets:
                self._queued_bytes += len(each) + _BYTES_PER_QUEUED
                self.queue.put_nowait(packet.Packet(int(each[:1]), each[1:].decode()))
        elif not self._wire.is_closing():
            self._wire.write(b"".join([_frame_head(len(each)) + each for each in packets]))

    async def room(self) -> None:
        while self.backlog > _ROOMY_BYTES and not self.closed:
            await asyncio.sleep(_PACE_S)

    async def send(self, pkt: Any) -> None:
        if not pkt.binary:
            self.write(pkt.encode().encode())
        elif self._websocket is not None:
            await self._websocket.send_bytes(pkt.data)
        else:
            self._queued_bytes += len(pkt.data)
            self.queue.put_nowait(pkt)

    async def poll(self) -> Any:
        packets = await super().poll()
        self._queued_bytes = 0
        return packets

    def schedule_ping(self) -> None:
        if self.last_ping:
            self.last_ping = None
            self._ping = asyncio.get_running_loop().call_later(self.server.ping_interval, self._ping_now)

    async def close(self, wait: bool = True, abort: bool = False, reason: str | None = None) -> None:
        """Never waits for the client to take what is queued: one that is gone never would."""
        if self.closed or self.closing:
            return
        await super().close(wait=False, abort=abort, reason=reason)
        if self._ping is not None:
            self._ping.cancel()
        self.queue.put_nowait(None)
        if self._websocket is not None and self._wire is not None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_CLOSE_S):
                    await self._websocket.close()
            if self.backlog:
                self._wire.abort()

    async def handle_post_request(self, environ: dict[str, Any]) -> None:
        body = bytearray()
        async for chunk in environ["aiohttp.request"].content.iter_any():
            body += chunk
            if len(body) > MAX_PACKET_BYTES:
                self.server.too_large(self)
                raise ContentTooLongError
        try:
            for text in body.decode().split(_SEPARATOR) if body else ():
                await self._take(text)
        except Exception as error:
            # Any other error would be answered with 200, and the rest of the body dropped in silence.
            raise EngineIOError from error

    async def _upgrade_websocket(self, environ: dict[str, Any]) -> web.WebSocketResponse:
        request: web.Request = environ["aiohttp.request"]
        # A compressor would cost each idle socket more than all the rest of it.
        websocket = web.WebSocketResponse(compress=False, max_msg_size=MAX_PACKET_BYTES, timeout=_CLOSE_S)
        await websocket.prepare(request)
        if self.connected and not await self._probed(websocket):
            return websocket
        self.connected = self.upgraded = True
        self._websocket, self._wire = websocket, request.transport
        try:
            while not self.queue.empty():
                if (queued := self.queue.get_nowait()) is not None:
                    await self.send(queued)
            while (message := await websocket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                await self._take(message.data)
        except Exception as error:
            log.info("socket.bad_packet", extra={"kind": type(error).__name__})
        finally:
            await self.close(abort=True, reason=self.server.reason.TRANSPORT_CLOSE)
        return websocket

    async def _probed(self, websocket: web.WebSocketResponse) -> bool:
        """The exchange by which a polling client moves over. If it fails, polling goes on."""
        self.upgrading = True
        try:
            async with asyncio.timeout(self.server.ping_timeout):
                if (await websocket.receive()).data != "2probe":
                    return False
                await websocket.send_str("3probe")
                self.queue.put_nowait(packet.Packet(packet.NOOP))  # Ends the poll under way.
                return bool((await websocket.receive()).data == "5") and not self.closed
        except (TimeoutError, ConnectionError):
            return False
        finally:
            self.upgrading = False

    async def _take(self, data: str | bytes) -> None:
        if isinstance(data, str) and data.startswith("4"):
            await self.server.handlers["message"](self.sid, data[1:])
        elif (received := packet.Packet(encoded_packet=data)).packet_type == packet.MESSAGE:
            # The library would log a bad one as an error of ours, and keep the socket.
            await self.server.handlers["message"](self.sid, received.data)
        else:
            await self.receive(received)

    def _ping_now(self) -> None:
        if self.server.is_admitted(self):
            self.last_ping = time.time()
            self.write(b"2")
        else:
            self.server.close_soon(self)

    def _drop_slow_client(self) -> None:
        """It can connect again and resume from its cursor."""
        log.warning("socket.too_slow")
        self._cut_off = True
        if self._wire is not None:
            self._wire.abort()
        while not self.queue.empty():
            self.queue.get_nowait()
        self.server.close_soon(self)


class EngineServer(engineio.AsyncServer):  # type: ignore[misc]
    sockets: dict[str, Socket]
    start_service_task: bool
    is_admitted: Callable[[Socket], bool]
    """A socket that has joined no namespace by its next ping is closed."""
    too_large: Callable[[Socket], None]

    def __init__(self, **options: Any) -> None:
        super().__init__(max_http_buffer_size=MAX_PACKET_BYTES, **options)
        self._closing: set[asyncio.Task[None]] = set()

    def close_soon(self, socket: Socket) -> None:
        task = asyncio.create_task(socket.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def close_all(self) -> None:
        await asyncio.gather(*(socket.close() for socket in list(self.sockets.values())), *self._closing)
        if self.service_task_handle is not None:
            await cancel(self.service_task_handle)

    async def _handle_connect(self, environ: dict[str, Any], transport: str) -> Any:
        """As the library's, which has no way to name the socket's class."""
        if self.start_service_task:
            self.start_service_task = False
            self.service_task_handle = self.start_background_task(self._service_task)
        sid = self.generate_id()
        socket = self.sockets[sid] = Socket(self, sid)
        greeting = {
            "sid": sid,
            "upgrades": self._upgrades(sid, transport),
            "pingTimeout": int(self.ping_timeout * 1000),
            "pingInterval": int(self.ping_interval * 1000),
            "maxPayload": MAX_PACKET_BYTES,
        }
        await socket.send(packet.Packet(packet.OPEN, greeting))
        await self._trigger_event("connect", sid, environ)
        socket.schedule_ping()
        if transport == "polling":
            socket.connected = True
            return self._ok(await socket.poll())
        try:
            return await socket.handle_get_request(environ)
        finally:
            await socket.close(abort=True)
            self.sockets.pop(sid, None)


def _frame_head(size: int) -> bytes:
    if size < 126:
        return bytes((_FINAL_TEXT, size))
    return struct.pack(">BBH", _FINAL_TEXT, 126, size) if size < 65536 else struct.pack(">BBQ", _FINAL_TEXT, 127, size)
