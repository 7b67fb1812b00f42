import attrs

from melmastoon_core.chat.errors import BadResponse
from melmastoon_core.chat.ports import Answered, Conversations, Fanout
from melmastoon_core.chat.values import AgentResponse, Push, Thread, answer_push
from melmastoon_core.clock import Clock
from melmastoon_core.inference.provenance import Digests, Provenance, Purpose, Status
from melmastoon_core.json_values import Json, storable

EXTERNAL_AGENT = "external-agent"


@attrs.frozen
class HandleAgentResponse:
    conversations: Conversations
    fanout: Fanout
    digests: Digests
    json: Json
    clock: Clock

    async def __call__(self, response: AgentResponse, provenance: Provenance | None = None) -> None:
        """Store an agent's response and then push it, both once. One that brings no provenance is given a record."""
        thread = await self.conversations.thread(response.thread_id)
        if thread is None:
            raise BadResponse.at("threadId", "names no thread")
        response = attrs.evolve(response, response=storable(response.response), phase=storable(response.phase))
        details = response.details
        digest = self.digests.of(thread.tenant_id, self.json.dumps([response.response, details]))
        answered = Answered(
            thread=thread,
            response=response,
            digest=digest,
            provenance=provenance or self._external(thread, response, digest),
            provenance_is_new=provenance is None,
        )
        if (cursor := await self.conversations.append_answer(answered)) is not None:
            self.fanout.publish(thread.project_id, answer_push(response.message_id, response.response, details, cursor))

    async def failed(self, thread: Thread, message_id: int, code: str) -> None:
        """Tell the user that no answer will come."""
        await self.conversations.mark_failed(thread, message_id, code)
        self.fanout.publish(thread.project_id, Push("messageFailed", {"messageId": message_id, "code": code}))

    def _external(self, thread: Thread, response: AgentResponse, digest: str) -> Provenance:
        request_id = f"{thread.id}:{response.message_id}"
        return Provenance(
            id=self.clock.new_id(),
            tenant_id=thread.tenant_id,
            request_id=request_id,
            capability_key="chat.external",
            status=Status.COMPLETED,
            purpose=Purpose.CHAT,
            provider=EXTERNAL_AGENT,
            model=EXTERNAL_AGENT,
            input_hash=self.digests.of(thread.tenant_id, request_id.encode()),
            output_hash=digest,
            created_at=self.clock.now(),
        )
