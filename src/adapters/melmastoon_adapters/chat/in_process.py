"""Takes requests from the outbox to the built-in agent, with no broker between them."""

import asyncio
import functools
import logging

import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.sql.conversations import AGENT_REQUESTS
from melmastoon_adapters.sql.outbox import Outbox
from melmastoon_core.chat.builtin_agent import BuiltinAgent
from melmastoon_core.chat.handle_agent_response import HandleAgentResponse
from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentRequest
from melmastoon_core.errors import MelmastoonError, Unavailable

log = logging.getLogger(__name__)
_MAX_UNDER_WAY = 1000


class InProcessAgent:
    def __init__(
        self, outbox: Outbox, conversations: Conversations, agent: BuiltinAgent, handle_response: HandleAgentResponse
    ) -> None:
        self._outbox = outbox
        self._conversations = conversations
        self._agent = agent
        self._handle_response = handle_response

    async def run(self) -> None:
        """Threads are answered side by side, and each thread's questions in order."""
        room = asyncio.Semaphore(_MAX_UNDER_WAY)
        latest: dict[str, asyncio.Task[None]] = {}

        def ended(thread_id: str, task: asyncio.Task[None]) -> None:
            room.release()
            if latest.get(thread_id) is task:
                del latest[thread_id]

        after = 0
        async with asyncio.TaskGroup() as tasks:
            while True:
                items = await self._outbox.waiting(AGENT_REQUESTS, limit=100, after=after)
                for after, payload in items:
                    await room.acquire()
                    request = codec.from_wire(orjson.loads(payload), AgentRequest)
                    task = tasks.create_task(self._answer(after, request, latest.get(request.thread_id)))
                    latest[request.thread_id] = task
                    task.add_done_callback(functools.partial(ended, request.thread_id))
                if not items:
                    await self._outbox.wait_for_more(AGENT_REQUESTS)

    async def _answer(self, item_id: int, request: AgentRequest, earlier: asyncio.Task[None] | None) -> None:
        if earlier is not None:
            await earlier
        if thread := await self._conversations.thread(request.thread_id):
            try:
                await self._handle_response(*await self._agent.answer(thread, request))
            except MelmastoonError as error:
                if type(error) is Unavailable:
                    raise  # The store is away. The request stays in the outbox, and this job starts again.
                await self._handle_response.failed(thread, request.message_id, error.code)
            except Exception:
                log.exception("chat.agent_failed", extra={"message_id": request.message_id})
                await self._handle_response.failed(thread, request.message_id, MelmastoonError.code)
        await self._outbox.remove([item_id])
