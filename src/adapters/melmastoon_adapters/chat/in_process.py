"""Takes requests from the log to an agent in this process, with no broker between them."""

import asyncio
import functools
from collections import OrderedDict

from melmastoon_adapters.chat.answering import Agent, Answering, Respond
from melmastoon_adapters.chat.tasks import task_group
from melmastoon_adapters.sql.message_log import MessageLog
from melmastoon_core.chat.ports import Conversations

_MAX_UNDER_WAY = 1000


async def answer_in_process(log: MessageLog, conversations: Conversations, agent: Agent, respond: Respond) -> None:
    room = asyncio.Semaphore(_MAX_UNDER_WAY)
    under_way: OrderedDict[int, None] = OrderedDict()

    def done(message_id: int) -> None:
        room.release()
        del under_way[message_id]
        log.relayed = next(iter(under_way)) - 1 if under_way else taken

    async with log.relay() as taken, task_group() as tasks:
        # The stored cursor stops at the oldest open question, so later ones may have their answers already.
        inherited = log.known
        answering = Answering(tasks, conversations, agent, respond)
        while True:
            requests, cursor = await log.next_requests(taken)
            for request in requests:
                await room.acquire()
                taken = request.message_id
                under_way[taken] = None
                answering.start(request, functools.partial(done, taken), maybe_settled=taken <= inherited)
            taken = cursor
            if not under_way:
                log.relayed = taken
