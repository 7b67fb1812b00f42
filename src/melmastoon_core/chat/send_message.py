from collections.abc import Awaitable

import attrs

from melmastoon_core.access import checked_name
from melmastoon_core.chat.ports import Conversations
from melmastoon_core.chat.values import MAX_MESSAGE_BYTES, Question, Thread
from melmastoon_core.errors import InvalidInput, TooLarge
from melmastoon_core.json_values import is_storable
from melmastoon_core.rate_limit import RateLimit


@attrs.frozen
class SendMessage:
    conversations: Conversations
    rate_limit: RateLimit

    async def __call__(self, thread: Thread, question: Question) -> int:
        """Store a customer's message with its request to the agent. Both survive a restart. Returns its id."""
        return await (await self.begin(thread, question))

    async def begin(self, thread: Thread, question: Question) -> Awaitable[int]:
        """Give the message its place in the order, without waiting for the commit, so that a burst shares one."""
        content = question.content
        if not is_storable(content):
            raise InvalidInput.at("content", "holds a NUL or half a surrogate pair, which cannot be stored")
        if len(content) * 4 > MAX_MESSAGE_BYTES and len(content.encode()) > MAX_MESSAGE_BYTES:
            raise TooLarge(f"A message may be {MAX_MESSAGE_BYTES:,} bytes at most.")
        if question.client_message_id is not None:
            checked_name("clientMessageId", question.client_message_id)
        await self.rate_limit.take(thread.project_id)
        return self.conversations.append_question(thread, question)
