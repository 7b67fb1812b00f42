"""Runs an agent on one request, until that is answered or has failed for good."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

import attrs

from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentRequest, AgentResponse, Thread
from melmastoon_core.errors import MelmastoonError, Unavailable

log = logging.getLogger(__name__)
Agent = Callable[[Thread, AgentRequest], Awaitable[AgentResponse]]
Respond = Callable[[AgentResponse], Awaitable[None]]

_RETRY_S = 1


@attrs.frozen
class Answering:
    conversations: Conversations
    agent: Agent
    respond: Respond

    async def __call__(self, request: AgentRequest, *, maybe_settled: bool) -> None:
        """Raises Unavailable if the store or the broker is away. The request must then be taken again."""
        thread = await self.conversations.thread(request.thread_id)
        if thread is None:
            log.warning("chat.unknown_thread", extra={"message_id": request.message_id})
            return
        if maybe_settled and await self.conversations.is_settled(thread, request.message_id):
            return
        try:
            await self.respond(await self._asked_patiently(thread, request))
        except MelmastoonError as error:
            if type(error) is Unavailable:
                raise
            await self.conversations.append_failure(thread, request.message_id, error.code)
        except Exception:
            log.exception("chat.agent_failed", extra={"message_id": request.message_id})
            await self.conversations.append_failure(thread, request.message_id, MelmastoonError.code)

    async def _asked_patiently(self, thread: Thread, request: AgentRequest) -> AgentResponse:
        """Giving up here would break off every other thread's answer too."""
        while True:
            try:
                return await self.agent(thread, request)
            except Unavailable as error:
                if type(error) is not Unavailable:
                    raise
            await asyncio.sleep(_RETRY_S)
