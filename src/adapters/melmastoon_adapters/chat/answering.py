"""Runs an agent on requests: threads side by side, and each thread's questions in order."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentRequest, AgentResponse, Thread
from melmastoon_core.errors import MelmastoonError, Unavailable

log = logging.getLogger(__name__)
Agent = Callable[[Thread, AgentRequest], Awaitable[AgentResponse]]
Respond = Callable[[AgentResponse], Awaitable[None]]


class Answering:
    def __init__(self, tasks: asyncio.TaskGroup, conversations: Conversations, agent: Agent, respond: Respond) -> None:
        self._tasks = tasks
        self._conversations = conversations
        self._agent = agent
        self._respond = respond
        self._latest: dict[str, asyncio.Task[None]] = {}

    def start(self, request: AgentRequest, done: Callable[[], None], *, maybe_settled: bool) -> None:
        """`done` is called once the request is answered or has failed for good. A passing fault ends the group."""
        earlier = self._latest.get(request.thread_id)

        async def in_turn() -> None:
            if earlier is not None:
                await earlier
            await self._answer(request, maybe_settled)
            done()
            if self._latest[request.thread_id] is task:
                del self._latest[request.thread_id]

        task = self._latest[request.thread_id] = self._tasks.create_task(in_turn())

    async def _answer(self, request: AgentRequest, maybe_settled: bool) -> None:
        thread = await self._conversations.thread(request.thread_id)
        if thread is None:
            log.warning("chat.unknown_thread", extra={"message_id": request.message_id})
            return
        if maybe_settled and await self._conversations.is_settled(thread, request.message_id):
            return
        try:
            await self._respond(await self._agent(thread, request))
        except MelmastoonError as error:
            if type(error) is Unavailable:
                raise  # The store or the broker is away. The request is not done, and will be taken again.
            await self._conversations.append_failure(thread, request.message_id, error.code)
        except Exception:
            log.exception("chat.agent_failed", extra={"message_id": request.message_id})
            await self._conversations.append_failure(thread, request.message_id, MelmastoonError.code)
