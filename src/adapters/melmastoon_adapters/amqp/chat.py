"""The gateway's side of the agent's queues, run by the holder of the chat lease."""

import asyncio
import functools
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import attrs

from melmastoon_adapters.amqp.broker import Link
from melmastoon_adapters.amqp.channels import Consumer, Delivery
from melmastoon_adapters.chat import wire
from melmastoon_adapters.chat.tasks import task_group
from melmastoon_adapters.sql.dead_letters import SqlDeadLetters
from melmastoon_adapters.sql.message_log import MessageLog
from melmastoon_core.chat.errors import AgentFailed, BadResponse, RequestExpired
from melmastoon_core.chat.handle_agent_response import HandleAgentResponse
from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentResponse
from melmastoon_core.errors import MelmastoonError, Unavailable
from melmastoon_core.json_values import storable

log = logging.getLogger(__name__)
T = TypeVar("T")
_MAX_UNCONFIRMED_BATCHES = 16
_RETRY_S = 0.25


@attrs.frozen
class AgentQueues:
    messages: MessageLog
    conversations: Conversations
    handle_response: HandleAgentResponse
    dead_letters: SqlDeadLetters

    async def relay_requests(self, link: Link) -> None:
        """Publishing runs ahead of the confirms, and the stored cursor behind them."""
        await link.declare_chat()
        publisher = await link.publisher()
        envelope = publisher.envelope(link.topology.request_exchange, mandatory=True)
        unconfirmed: asyncio.Queue[tuple[asyncio.Future[None], int]] = asyncio.Queue(_MAX_UNCONFIRMED_BATCHES)

        async def follow_confirms() -> None:
            while True:
                confirmed, cursor = await unconfirmed.get()
                await confirmed
                self.messages.relayed = cursor

        async with self.messages.relay() as cursor, task_group() as tasks:
            tasks.create_task(follow_confirms())
            link.working = True
            while True:
                requests, cursor = await self.messages.next_requests(cursor)
                if requests:
                    messages = [(envelope.in_trace(each.traceparent), wire.request_bytes(each)) for each in requests]
                    confirmed = publisher.publish(messages)
                    await unconfirmed.put((confirmed, cursor))

    async def consume_responses(self, link: Link) -> None:
        await link.declare_chat()
        # Exclusive, so that a holder who has not yet noticed the loss of its lease cannot reorder a thread.
        responses = await link.consumer(link.topology.responses_queue, exclusive=True)
        expired = await link.consumer(link.topology.expired_queue)
        async with task_group() as tasks:
            tasks.create_task(self._report_expired(expired, link.topology.request_queue))
            link.working = True
            while True:
                await self._settle(responses, await responses.deliveries())

    async def _settle(self, consumer: Consumer, deliveries: list[Delivery]) -> None:
        refusals: dict[Delivery, MelmastoonError] = {}
        parsed, responses = [], []
        for delivery in deliveries:
            try:
                responses.append(delivery.with_its_trace(wire.parse_response(delivery.body)))
                parsed.append(delivery)
            except BadResponse as error:
                refusals[delivery] = error
        last_stored = None
        for delivery, refusal in zip(parsed, await self._store(responses), strict=True):
            if refusal is None:
                last_stored = delivery
            else:
                refusals[delivery] = refusal
        if refusals:
            copies = [(each.body, str(refusals[each])) for each in sorted(refusals)]
            await _patiently(lambda: self.dead_letters.keep(copies))
            log.warning("chat.responses_refused", extra={"count": len(refusals)})
            for delivery in refusals:
                consumer.reject(delivery)
        if last_stored is not None:
            consumer.ack(last_stored, and_earlier=True)

    async def _store(self, responses: list[AgentResponse]) -> list[BadResponse | None]:
        try:
            return await _patiently(lambda: self.handle_response.many(responses))
        except Exception as error:
            if len(responses) > 1:
                return [refusal for response in responses for refusal in await self._store([response])]
            log.exception("chat.response_not_stored", extra={"message_id": responses[0].message_id})
            return [BadResponse(f"The response could not be stored: {type(error).__name__}.")]

    async def _report_expired(self, consumer: Consumer, request_queue: str) -> None:
        while True:
            deliveries = await consumer.deliveries()
            for delivery in deliveries:
                await _patiently(functools.partial(self._report, delivery, request_queue))
            consumer.ack(deliveries[-1], and_earlier=True)

    async def _report(self, delivery: Delivery, request_queue: str) -> None:
        try:
            death = delivery.headers["x-death"][0]
            queue, reason, request = death["queue"], death["reason"], wire.parse_request(delivery.body)
        except (LookupError, TypeError, ValueError, MelmastoonError):
            return  # Our copy of somebody else's dead letter.
        if queue == request_queue and (thread := await self.conversations.thread(storable(request.thread_id))):
            code = RequestExpired.code if reason == "expired" else AgentFailed.code
            await self.conversations.append_failure(thread, request.message_id, code)


async def _patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Holds on to the deliveries while the database is away, which keeps their order."""
    while True:
        try:
            return await work()
        except Unavailable:
            await asyncio.sleep(_RETRY_S)
