import asyncio

import orjson

from melmastoon_adapters.amqp.broker import Link
from melmastoon_adapters.amqp.channels import Publisher
from melmastoon_core.errors import Unavailable
from melmastoon_core.events import Event


class EventExchange:
    """Every instance keeps this connection, which also tells `/readyz` whether the broker is in reach."""

    def __init__(self) -> None:
        self._open: tuple[Link, Publisher] | None = None

    async def stay_connected(self, link: Link) -> None:
        await link.declare_events()
        self._open = link, await link.publisher()
        link.working = True
        try:
            await asyncio.Event().wait()
        finally:
            self._open = None

    async def deliver(self, events: list[Event]) -> None:
        """Not mandatory: an event that nobody has bound a queue for is no fault."""
        if self._open is None:
            raise Unavailable("RabbitMQ is out of reach.")
        link, publisher = self._open
        exchange = link.topology.events_exchange
        confirmed = publisher.publish(
            [(publisher.envelope(exchange, e.name, e.id, mandatory=False), orjson.dumps(e.payload)) for e in events]
        )
        await link.while_open(confirmed)
        if not confirmed.done() or confirmed.exception():
            link.lose("it did not confirm the events")
            raise Unavailable("RabbitMQ did not confirm the events.")
