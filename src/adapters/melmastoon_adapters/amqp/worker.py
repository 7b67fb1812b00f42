"""The agent's side of the queues."""

import asyncio
import functools

from melmastoon_adapters.amqp.broker import Link
from melmastoon_adapters.chat import wire
from melmastoon_adapters.chat.answering import Agent, Answering
from melmastoon_adapters.chat.tasks import task_group
from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentResponse
from melmastoon_core.errors import MelmastoonError


class AgentWorker:
    def __init__(self, conversations: Conversations, agent: Agent) -> None:
        self._conversations = conversations
        self._agent = agent
        self._stopping = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()

    async def work(self, link: Link) -> None:
        """A request is acknowledged only when the broker has confirmed its response."""
        await link.declare_chat()
        publisher = await link.publisher()
        envelope = publisher.envelope(link.topology.responses_exchange, mandatory=True)
        consumer = await link.consumer(link.topology.request_queue)

        async def respond(response: AgentResponse) -> None:
            await publisher.publish([(envelope.in_trace(response.traceparent), wire.response_bytes(response))])

        async def take(answering: Answering) -> None:
            while True:
                for delivery in await consumer.deliveries():
                    try:
                        request = delivery.with_its_trace(wire.parse_request(delivery.body))
                    except MelmastoonError:
                        consumer.reject(delivery)
                    else:
                        answering.start(request, functools.partial(consumer.ack, delivery), maybe_settled=True)

        self._idle.clear()
        try:
            async with task_group() as tasks:
                taking = tasks.create_task(take(Answering(tasks, self._conversations, self._agent, respond)))
                link.working = True
                await self._stopping.wait()
                taking.cancel()
        finally:
            self._idle.set()
        await asyncio.Event().wait()  # Drained. Returning would start the job again.

    async def drain(self) -> None:
        """Finish the requests under way, and take no more."""
        self._stopping.set()
        await self._idle.wait()
