"""A short cut for the frames that every message needs.

aiormq spends several tasks, futures and queues on each. So it keeps the connection, its heartbeats and all
declarations, while publishes, deliveries and acks are written and read here, a whole batch at a time.
"""

import asyncio
import copy
import struct
import time
from collections.abc import Callable, Iterator
from typing import Any

import pamqp.frame
from aiormq.connection import TransportFactory
from pamqp import commands, constants
from pamqp.header import ContentHeader
from pamqp.heartbeat import Heartbeat
from yarl import URL

Take = Callable[[int, bytes], bool]
"""Gets a frame's type and payload, and says whether it has dealt with the frame."""

_HEAD = struct.Struct(">BHI")
_SIZE = struct.Struct(">Q")
_SIZE_AT = _HEAD.size + 4
_END = constants.FRAME_END_CHAR
_HEARTBEAT = Heartbeat.marshal()
PERSISTENT = 2


def method_id(method: Any) -> bytes:
    """How the payload of that method's frame begins."""
    return struct.pack(">I", method.index)


def body_size(header: bytes) -> int:
    return int(_SIZE.unpack_from(header, 4)[0])


class Envelope:
    """The frames of a persistent JSON message that must reach a queue if `mandatory`, made once for many bodies."""

    def __init__(self, channel: int, exchange: str, key: str, message_id: str | None, *, mandatory: bool) -> None:
        publish = commands.Basic.Publish(exchange=exchange, routing_key=key, mandatory=mandatory)
        self._channel = channel
        self._message_id = message_id
        self._publish = pamqp.frame.marshal(publish, channel)
        self._address(None)

    def in_trace(self, traceparent: str | None) -> "Envelope":
        if traceparent is None:
            return self
        traced = copy.copy(self)
        traced._address({"traceparent": traceparent})
        return traced

    def _address(self, headers: dict[str, Any] | None) -> None:
        properties = commands.Basic.Properties(
            content_type="application/json", delivery_mode=PERSISTENT, message_id=self._message_id, headers=headers
        )
        header = pamqp.frame.marshal(ContentHeader(properties=properties), self._channel)
        self._before_size = self._publish + header[:_SIZE_AT]
        self._after_size = header[_SIZE_AT + _SIZE.size :]

    def around(self, body: bytes, frame_max: int) -> Iterator[bytes]:
        yield self._before_size + _SIZE.pack(len(body)) + self._after_size
        step = frame_max - _HEAD.size - len(_END)
        for start in range(0, len(body), step):
            part = body[start : start + step]
            yield _HEAD.pack(constants.FRAME_BODY, self._channel, len(part)) + part + _END


class Tap(asyncio.StreamReader, TransportFactory):
    """The stream that aiormq reads, less the frames that a channel's taker keeps."""

    writer: asyncio.StreamWriter

    def __init__(self) -> None:
        super().__init__()
        self.takers: dict[int, Take] = {}
        self._unfinished = b""
        self._alive_at = 0.0

    async def connect(self, url: URL) -> None:
        """Before aiormq asks for it, since aiormq logs an error at every attempt that fails."""
        loop, protocol = asyncio.get_running_loop(), asyncio.StreamReaderProtocol(self)
        tls = url.scheme == "amqps" or None
        transport, _ = await loop.create_connection(lambda: protocol, url.host or "", url.port or 0, ssl=tls)
        self.writer = asyncio.StreamWriter(transport, protocol, self, loop)

    async def create(self, url: URL, **options: Any) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return self, self.writer

    def feed_data(self, data: Any) -> None:
        data, at = self._unfinished + data, 0
        while len(data) - at > _HEAD.size:
            kind, channel, size = _HEAD.unpack_from(data, at)
            end = at + _HEAD.size + size
            if end >= len(data):
                break
            take = self.takers.get(channel)
            if take is None or not take(kind, data[at + _HEAD.size : end]):
                super().feed_data(data[at : end + 1])
            at = end + 1
        self._unfinished = data[at:]
        # A busy broker sends no heartbeats, and aiormq would take the silence for a dead link.
        if self.takers and (now := time.monotonic()) > self._alive_at + 1:
            self._alive_at = now
            super().feed_data(_HEARTBEAT)
