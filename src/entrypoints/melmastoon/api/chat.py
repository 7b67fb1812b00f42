import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import attrs

from melmastoon.api.area import Area
from melmastoon_core.chat.values import AgentResponse, History, Push, Question, Thread, ThreadState
from melmastoon_core.errors import InvalidInput, Misconfigured, Unavailable

if TYPE_CHECKING:
    from melmastoon_adapters.chat.answering import Agent

_MAX_UNREAD = 1000
_MAX_PAGE = 100
_PACE_S = 0.02


class Chat(Area):
    """Every call about a project names its customer, and raises ProjectNotFound for anyone else."""

    _started = False

    async def register_project(self, project_id: str, *, customer: str, tenant: str) -> None:
        await self.container.register_project()(self._actor(tenant), project_id, customer)

    async def start(self) -> None:
        """Take this process's turn at carrying messages to the agent. `send` calls it too."""
        from melmastoon.wiring.chat import start_delivery

        await start_delivery(self.container)
        self._started = True

    def answer_with(self, agent: "Agent") -> None:
        """Let a function of your own be the agent. It may get a request again after a crash."""
        from melmastoon.wiring.chat import lead_in_process, start_following

        if not self.container.settings().agent_is_external or self.container.broker():
            raise Misconfigured('An agent in this process needs the setting agent="external", and no RabbitMQ.')
        start_following(self.container)
        lead_in_process(self.container, agent)

    async def send(self, project_id: str, content: str, *, customer: str, client_message_id: str | None = None) -> int:
        """Returns the message's id once it is stored."""
        if not self._started:
            await self.start()
        thread = await self._thread(project_id, customer)
        return await self.container.send_message()(thread, Question(content, client_message_id))

    async def respond(self, response: AgentResponse) -> None:
        """Hand in an agent's response, as if it had come by the queue."""
        from melmastoon_adapters.chat import wire

        await self.container.handle_agent_response()(wire.parse_response(wire.response_bytes(response)))

    @contextlib.asynccontextmanager
    async def listen(self, project_id: str, *, customer: str, after: int | None = None) -> AsyncIterator["Pushes"]:
        """What a socket would be sent, from now on or from a cursor."""
        from melmastoon.wiring.chat import start_following

        start_following(self.container)
        feed, pushes = self.container.feed(), Pushes()
        listener = await feed.listen(await self._thread(project_id, customer), pushes.put, after)
        replay = asyncio.create_task(feed.replay(listener, pushes.room))
        try:
            yield pushes
        finally:
            replay.cancel()
            feed.leave(listener)

    async def history(self, project_id: str, *, customer: str, page: int = 1, limit: int = 50) -> History:
        """Newest first."""
        if page < 1 or not 1 <= limit <= _MAX_PAGE:
            raise InvalidInput(f"The page must be 1 or more, and the limit 1 to {_MAX_PAGE}.")
        return await self.container.conversations().history(await self._thread(project_id, customer), page, limit)

    async def state(self, project_id: str, *, customer: str) -> ThreadState | None:
        """None before the first answer."""
        return await self.container.conversations().state(await self._thread(project_id, customer))

    async def _thread(self, project_id: str, customer: str) -> Thread:
        return await self.container.open_thread()(customer, project_id)


@attrs.define
class Pushes:
    """Iterate with `async for`. A reader that falls far behind gets Unavailable, and can listen again by cursor."""

    _unread: asyncio.Queue[Push] = attrs.Factory(asyncio.Queue)
    _overrun: bool = False

    def put(self, push: Push) -> None:
        self._overrun = self._overrun or self._unread.qsize() >= _MAX_UNREAD
        if not self._overrun:
            self._unread.put_nowait(push)

    async def room(self) -> None:
        while self._unread.qsize() >= _MAX_UNREAD // 2:
            await asyncio.sleep(_PACE_S)

    def __aiter__(self) -> "Pushes":
        return self

    async def __anext__(self) -> Push:
        if self._overrun and self._unread.empty():
            raise Unavailable("Too many pushes went unread. Listen again after the cursor of the last one.")
        return await self._unread.get()
