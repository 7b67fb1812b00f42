"""The agent's side of the queues."""

import asyncio
from collections import deque

from melmastoon_adapters.amqp.broker import Link
from melmastoon_adapters.amqp.channels import Consumer, Delivery
from melmastoon_adapters.chat import wire
from melmastoon_adapters.chat.answering import Agent, Answering
from melmastoon_adapters.chat.tasks import task_group
from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentRequest, AgentResponse
from melmastoon_core.errors import MelmastoonError

_MAX_HELD = 25_000_000
_WEIGHT_OF_A_REQUEST = 1000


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

        lines = _Lines(consumer, Answering(self._conversations, self._agent, respond), link.topology.prefetch)
        self._idle.clear()
        try:
            async with task_group() as tasks:
                taking = tasks.create_task(lines.take(tasks))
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


class _Lines:
    """Threads side by side, and each one's questions in order."""

    def __init__(self, consumer: Consumer, answering: Answering, prefetch: int) -> None:
        self._consumer = consumer
        self._answering = answering
        self._half_window = prefetch / 2
        self._lines: dict[str, deque[tuple[AgentRequest, Delivery]]] = {}
        self._held = 0

    async def take(self, tasks: asyncio.TaskGroup) -> None:
        parked = 0
        while True:
            for delivery in await self._consumer.deliveries():
                try:
                    request = delivery.with_its_trace(wire.parse_request(delivery.body))
                except MelmastoonError:
                    self._consumer.reject(delivery)
                    continue
                if request.thread_id in self._lines:
                    parked += 1
                else:
                    self._lines[request.thread_id] = deque()
                    tasks.create_task(self._work_off(request.thread_id))
                self._lines[request.thread_id].append((request, delivery))
                self._held += len(delivery.body) + _WEIGHT_OF_A_REQUEST
            # Questions that only wait for their own thread must not keep other threads' out.
            if len(self._lines) <= self._half_window <= parked and self._held < _MAX_HELD:
                parked = 0
                await self._consumer.fresh_window()

    async def _work_off(self, thread_id: str) -> None:
        line = self._lines[thread_id]
        while line:
            request, delivery = line.popleft()
            await self._answering(request, maybe_settled=True)
            self._consumer.ack(delivery)
            self._held -= len(delivery.body) + _WEIGHT_OF_A_REQUEST
        del self._lines[thread_id]
