"""Takes requests from the log to an agent in this process: threads side by side, and each one's questions in order."""

import asyncio

from melmastoon_adapters.chat.answering import Agent, Answering, Respond
from melmastoon_adapters.chat.tasks import task_group
from melmastoon_adapters.sql.message_log import MessageLog
from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import AgentRequest

_MAX_THREADS = 1000


async def answer_in_process(log: MessageLog, conversations: Conversations, agent: Agent, respond: Respond) -> None:
    """A busy thread's further questions wait in the store, so that a flood takes neither memory nor others' room."""
    answering, room = Answering(conversations, agent, respond), asyncio.Semaphore(_MAX_THREADS)
    done_up_to: dict[str, int] = {}
    asked_up_to: dict[str, int] = {}

    async def work_off(thread_id: str, requests: list[AgentRequest], up_to: int) -> None:
        while True:
            for request in requests:
                await answering(request, maybe_settled=request.message_id <= inherited)
                if request.message_id < asked_up_to[thread_id]:
                    done_up_to[thread_id] = request.message_id
                    log.relayed = min(done_up_to.values())
            if up_to == asked_up_to[thread_id]:
                break
            requests, up_to = await log.requests_of(thread_id, up_to, asked_up_to[thread_id])
        del done_up_to[thread_id], asked_up_to[thread_id]
        log.relayed = min(done_up_to.values(), default=taken)
        room.release()

    async with log.relay() as taken, task_group() as tasks:
        # The stored cursor stops at the oldest open question, so later ones may have their answers already.
        inherited = log.known
        while True:
            requests, cursor = await log.next_requests(taken)
            for request in requests:
                if request.thread_id not in asked_up_to:
                    await room.acquire()
                    done_up_to[request.thread_id] = request.message_id - 1
                    tasks.create_task(work_off(request.thread_id, [request], request.message_id))
                taken = asked_up_to[request.thread_id] = request.message_id
            taken = cursor
            if not asked_up_to:
                log.relayed = taken
