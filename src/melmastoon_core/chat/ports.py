"""What chat needs from the outside."""

from collections.abc import Awaitable, Callable
from typing import Protocol

import attrs

from melmastoon_core.chat.values import AgentResponse, ChatMessage, History, Push, Question, Thread, ThreadState
from melmastoon_core.inference.provenance import Provenance


class Projects(Protocol):
    async def tenant_of(self, customer_id: str, project_id: str) -> str | None:
        """The project's tenant, if the project is this customer's."""

    async def register(self, tenant_id: str, project_id: str, customer_id: str) -> bool:
        """False if the project is another tenant's."""


@attrs.frozen(kw_only=True)
class Answered:
    thread: Thread
    response: AgentResponse
    digest: str
    """Of the whole response, to tell a second delivery from a second response."""
    provenance: Provenance
    provenance_is_new: bool


class Conversations(Protocol):
    """Appends keep the order of their calls, and message ids grow in the order of their commits."""

    async def thread_of(self, tenant_id: str, project_id: str) -> Thread:
        """Made on first use."""

    async def thread(self, thread_id: str) -> Thread | None: ...

    def append_question(self, thread: Thread, question: Question) -> Awaitable[int]:
        """Commit the message with its request to the agent. A known clientMessageId gives the earlier id."""

    def append_answer(self, answered: Answered) -> Awaitable[int | None]:
        """Commit the message, its provenance and the state, which never returns to an earlier question.

        Gives the message's id, or None if this very response is stored already.
        """

    async def mark_failed(self, thread: Thread, message_id: int, code: str) -> None:
        """Record in the state that no answer will come, unless the state has moved on."""

    async def history(self, thread: Thread, page: int, limit: int) -> History:
        """Newest first."""

    async def turns_before(self, thread: Thread, message_id: int, limit: int) -> list[ChatMessage]:
        """The latest questions before this one and their answers, oldest first."""

    async def answers_after(self, thread: Thread, cursor: int, limit: int) -> list[ChatMessage]:
        """Oldest first."""

    async def state(self, thread: Thread) -> ThreadState | None: ...


class Fanout(Protocol):
    """Reaches a project's clients wherever they are connected. A push is a hint; the stored history is the truth."""

    def publish(self, project_id: str, push: Push) -> None: ...

    def listen(self, project_id: str, listener: Callable[[Push], None]) -> Callable[[], None]:
        """Returns the function that stops the listening."""
