"""Connections to RabbitMQ. Each job has its own, which ends the job when it drops, so that both start afresh."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

import aiormq
import attrs
from aiormq.abc import AbstractChannel
from yarl import URL

from melmastoon_adapters.amqp.channels import Consumer, Publisher
from melmastoon_adapters.amqp.frames import Tap
from melmastoon_adapters.background import cancel
from melmastoon_core.errors import Unavailable

DEAD_LETTER_EXCHANGE = "ai.dlx"
REQUEST_TTL_MS = 600_000
_HEARTBEAT_S = 5
_CONNECT_TIMEOUT_S = 15
_CLOSE_TIMEOUT_S = 3
_FAULTS = (OSError, aiormq.AMQPError, aiormq.ChannelInvalidStateError)


@attrs.frozen(kw_only=True)
class Topology:
    request_exchange: str
    request_exchange_type: str
    request_queue: str
    responses_exchange: str
    responses_exchange_type: str
    responses_queue: str
    events_exchange: str
    prefetch: int

    @property
    def expired_queue(self) -> str:
        """Our own copy of what is dead-lettered, so that we take nothing from anyone else's queue."""
        return f"{self.request_queue}.melmastoon-expired"


class Link:
    def __init__(self, url: URL, topology: Topology) -> None:
        self.topology = topology
        self._tap = Tap()
        self._connection = aiormq.Connection(url, transport_factory=self._tap)
        self.lost: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.working = False
        """The job sets it once it has all that it needs."""

    async def open(self) -> None:
        await self._tap.connect(self._connection.url)
        await self._connection.connect()
        self._connection.closing.add_done_callback(self._closed)

    async def close(self) -> None:
        if self._connection.is_opened:
            closing = asyncio.create_task(self._connection.close())
            await asyncio.wait([closing], timeout=_CLOSE_TIMEOUT_S)
        if hasattr(self._tap, "writer"):
            self._tap.writer.transport.abort()

    async def while_open(self, work: "asyncio.Future[Any]") -> None:
        """Wait until the work ends or the connection does."""
        await asyncio.wait([work, self.lost], return_when=asyncio.FIRST_COMPLETED)

    async def publisher(self) -> Publisher:
        channel = await self._watched_channel(confirms=True)
        return Publisher(self._tap, channel.number, self._connection.connection_tune.frame_max)

    async def consumer(self, queue: str, *, exclusive: bool = False) -> Consumer:
        channel = await self._watched_channel(confirms=False)
        tag: str | None = None

        async def subscribe() -> None:
            nonlocal tag
            if tag:
                await channel.basic_cancel(tag)
            # The callback is never called: the consumer takes deliveries before aiormq sees them.
            tag = (await channel.basic_consume(queue, lambda _: asyncio.sleep(0), exclusive=exclusive)).consumer_tag

        # Shielded, since aiormq closes the channel when a call is cancelled, and answers under way still need it.
        consumer = Consumer(self._tap, channel.number, lambda: asyncio.shield(subscribe()))
        channel.on_consumer_cancel_callbacks.add(lambda _: self.lose(f"the queue {queue} is gone"))
        await channel.basic_qos(prefetch_count=self.topology.prefetch)
        await subscribe()
        return consumer

    async def declare_events(self) -> None:
        channel = await self._connection.channel(publisher_confirms=False)
        await channel.exchange_declare(self.topology.events_exchange, exchange_type="topic", durable=True)

    async def declare_chat(self) -> None:
        names = self.topology
        channel = await self._connection.channel(publisher_confirms=False)
        try:
            await channel.exchange_declare(DEAD_LETTER_EXCHANGE, passive=True)
        except aiormq.ChannelNotFoundEntity:
            channel = await self._connection.channel(channel.number + 1, publisher_confirms=False)
            await channel.exchange_declare(DEAD_LETTER_EXCHANGE, exchange_type="fanout", durable=True)
        expiring: dict[str, Any] = {"x-message-ttl": REQUEST_TTL_MS, "x-dead-letter-exchange": DEAD_LETTER_EXCHANGE}
        for exchange, kind, queue, arguments in (
            (names.request_exchange, names.request_exchange_type, names.request_queue, expiring),
            (names.responses_exchange, names.responses_exchange_type, names.responses_queue, None),
        ):
            await channel.exchange_declare(exchange, exchange_type=kind, durable=True)
            await channel.queue_declare(queue, durable=True, arguments=arguments)
            await channel.queue_bind(queue, exchange, "")
        await channel.queue_declare(names.expired_queue, durable=True)
        await channel.queue_bind(names.expired_queue, DEAD_LETTER_EXCHANGE, "")

    async def _watched_channel(self, *, confirms: bool) -> AbstractChannel:
        channel = await self._connection.channel(publisher_confirms=confirms)
        channel.closing.add_done_callback(self._closed)
        return channel

    def _closed(self, closing: "asyncio.Future[Any]") -> None:
        self.lose("" if closing.cancelled() else str(closing.exception() or ""))

    def lose(self, reason: str) -> None:
        if not self.lost.done():
            self.lost.set_result(reason or "the connection closed")


class Broker:
    def __init__(self, url: URL, topology: Topology) -> None:
        self._url = url.update_query(heartbeat=_HEARTBEAT_S)
        self._topology = topology
        self._links: dict[str, Link | None] = {}

    async def is_ready(self) -> bool:
        """Every job that this process should be running is connected and at work."""
        return bool(self._links) and all(
            link and link.working and not link.lost.done() for link in self._links.values()
        )

    async def run(self, name: str, work: Callable[[Link], Coroutine[Any, Any, None]]) -> None:
        """Raises Unavailable when the connection cannot be made, or drops."""
        link = self._links[name] = Link(self._url.update_query(name=f"melmastoon {name}"), self._topology)

        async def connected() -> None:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                await link.open()
            await work(link)

        # In a task of its own, since aiormq cancels whoever waits on a connection that drops.
        task = asyncio.create_task(connected())
        try:
            await link.while_open(task)
            self._links[name] = None
            if link.lost.done() or task.cancelled():
                reason = link.lost.result() if link.lost.done() else "the connection closed"
                raise Unavailable(f"RabbitMQ cannot be used now: {reason}.")
            task.result()
        except _FAULTS as error:
            raise Unavailable(f"RabbitMQ cannot be used now: {str(error) or type(error).__name__}.") from error
        finally:
            await cancel(task)
            await link.close()

    def retire(self, name: str) -> None:
        """This process no longer runs the job."""
        self._links.pop(name, None)
