"""Confirmed publishing and acknowledged consuming, in batches."""

import asyncio
import re
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs
import pamqp.frame
from pamqp import commands, constants
from pamqp.header import ContentHeader

from melmastoon_adapters.amqp.frames import Envelope, Tap, body_size, method_id
from melmastoon_core.chat.values import AgentRequest, AgentResponse
from melmastoon_core.errors import Unavailable

_ACK, _NACK, _RETURN, _DELIVER = map(
    method_id, (commands.Basic.Ack, commands.Basic.Nack, commands.Basic.Return, commands.Basic.Deliver)
)
# The field of a header table, as a string or as bytes. Decoding the table would cost every message, and can fail.
_TRACEPARENT = re.compile(rb"\x0btraceparent[Sx]\x00\x00\x00\x37([0-9a-f-]{55})")

Carried = TypeVar("Carried", AgentRequest, AgentResponse)


class Publisher:
    def __init__(self, tap: Tap, channel: int, frame_max: int) -> None:
        self._tap = tap
        self._channel = channel
        self._frame_max = frame_max
        self._sent = 0
        self._confirmed = 0
        self._confirmed_early: set[int] = set()
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._refusal: str | None = None
        tap.takers[channel] = self._take

    def envelope(self, exchange: str, key: str = "", message_id: str | None = None, *, mandatory: bool) -> Envelope:
        return Envelope(self._channel, exchange, key, message_id, mandatory=mandatory)

    def publish(self, messages: Sequence[tuple[Envelope, bytes]]) -> "asyncio.Future[None]":
        """The future ends when the broker has these and all before them. After one refusal, every one fails."""
        confirmed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if messages:
            frames = [frame for envelope, body in messages for frame in envelope.around(body, self._frame_max)]
            _write(self._tap, b"".join(frames))
            self._sent += len(messages)
        self._waiting.append((self._sent, confirmed))
        self._settle()
        return confirmed

    def _take(self, kind: int, payload: bytes) -> bool:
        if kind != constants.FRAME_METHOD:
            return True  # The content of a returned message.
        method = payload[:4]
        if method == _ACK:
            tag, multiple = int.from_bytes(payload[4:12]), payload[12] & 1
            self._confirmed_early.update(range(self._confirmed + 1, tag + 1) if multiple else (tag,))
            while self._confirmed + 1 in self._confirmed_early:
                self._confirmed += 1
                self._confirmed_early.remove(self._confirmed)
        elif method in (_NACK, _RETURN):
            self._refusal = "RabbitMQ refused a message." if method == _NACK else "A message reached no queue."
        else:
            return False
        self._settle()
        return True

    def _settle(self) -> None:
        while self._waiting and (self._refusal or self._waiting[0][0] <= self._confirmed):
            confirmed = self._waiting.popleft()[1]
            if confirmed.done():
                continue
            if self._refusal:
                confirmed.set_exception(Unavailable(self._refusal))
                confirmed.exception()  # Whoever awaits the first failure abandons the rest.
            else:
                confirmed.set_result(None)


class Delivery(NamedTuple):
    tag: int
    redelivered: bool
    header: bytes
    body: bytes

    @property
    def headers(self) -> dict[str, Any]:
        header = ContentHeader()
        header.unmarshal(self.header)
        return header.properties.headers or {}

    def with_its_trace(self, message: Carried) -> Carried:
        found = _TRACEPARENT.search(self.header)
        return attrs.evolve(message, traceparent=found[1].decode()) if found else message


class Consumer:
    """The broker's prefetch bounds what waits here."""

    def __init__(self, tap: Tap, channel: int, fresh_window: Callable[[], Awaitable[None]]) -> None:
        self.fresh_window = fresh_window
        """Subscribes anew. What is unacknowledged stays ours, and no longer counts against the prefetch."""
        self._tap = tap
        self._channel = channel
        self._arrived: list[Delivery] = []
        self._any = asyncio.Event()
        self._tag, self._redelivered, self._header, self._missing = 0, False, b"", 0
        self._parts: list[bytes] = []
        tap.takers[channel] = self._take

    async def deliveries(self) -> list[Delivery]:
        """All that have arrived, in order, and at least one."""
        await self._any.wait()
        self._any.clear()
        arrived, self._arrived = self._arrived, []
        return arrived

    def ack(self, delivery: Delivery, *, and_earlier: bool = False) -> None:
        _write(self._tap, pamqp.frame.marshal(commands.Basic.Ack(delivery.tag, and_earlier), self._channel))

    def reject(self, delivery: Delivery) -> None:
        nack = commands.Basic.Nack(delivery.tag, multiple=False, requeue=False)
        _write(self._tap, pamqp.frame.marshal(nack, self._channel))

    def _take(self, kind: int, payload: bytes) -> bool:
        if kind == constants.FRAME_METHOD:
            if not payload.startswith(_DELIVER):
                return False
            at = 5 + payload[4]  # Past the consumer's tag.
            self._tag, self._redelivered = int.from_bytes(payload[at : at + 8]), bool(payload[at + 8] & 1)
            return True
        if kind == constants.FRAME_HEADER:
            self._header, self._missing, self._parts = payload, body_size(payload), []
        else:
            self._parts.append(payload)
            self._missing -= len(payload)
        if not self._missing:
            self._arrived.append(Delivery(self._tag, self._redelivered, self._header, b"".join(self._parts)))
            self._any.set()
        return True


def _write(tap: Tap, frames: bytes) -> None:
    if tap.writer.is_closing():
        raise Unavailable("The connection to RabbitMQ was lost.")
    tap.writer.write(frames)
