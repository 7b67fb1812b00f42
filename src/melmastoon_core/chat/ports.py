"""What chat needs from the outside."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Protocol

import attrs

from melmastoon_core.chat.errors import BadResponse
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

    async def append_answers(self, answers: Sequence[Answered]) -> list[BadResponse | None]:
        """Commit them together, with their provenance and the state, which never returns to an earlier question.

        One that is stored already is passed over. One for a message that was never sent is refused alone.
        """

    async def append_failure(self, thread: Thread, message_id: int, code: str) -> None:
        """Record that no answer will come, unless one has come."""

    async def is_settled(self, thread: Thread, message_id: int) -> bool:
        """Whether the question has an answer or has failed."""

    async def history(self, thread: Thread, page: int, limit: int) -> History:
        """Newest first."""

    async def turns_before(self, thread: Thread, message_id: int, limit: int) -> list[ChatMessage]:
        """The latest questions before this one and their answers, oldest first."""

    async def state(self, thread: Thread) -> ThreadState | None: ...


class PushLog(Protocol):
    """The stored answers and failures of all threads, whichever process committed them, in the order of cursors."""

    async def end(self) -> int:
        """The cursor of the latest commit."""

    async def next_pushes(self, after: int, threads: Collection[str]) -> tuple[list[tuple[str, Push]], int]:
        """Wait for commits past the cursor. Gives at least these threads' pushes, by thread id, and the next cursor."""

    async def pushes_of(self, thread: Thread, after: int, limit: int) -> list[Push]: ...


class Fanout(Protocol):
    """Carries what is not stored, such as deltas, to the other processes too. It may lose some."""

    def publish(self, thread_id: str, push: Push) -> None: ...

    def receive(self, deliver: Callable[[str, Push], None]) -> None:
        """Name the one receiver in this process."""
