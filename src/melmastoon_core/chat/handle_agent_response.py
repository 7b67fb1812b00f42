from collections.abc import Sequence
from datetime import datetime

import attrs

from melmastoon_core.chat.errors import BadResponse
from melmastoon_core.chat.ports import Answered, Conversations
from melmastoon_core.chat.values import AgentResponse, Thread, inference_id
from melmastoon_core.clock import Clock
from melmastoon_core.inference.ports import Outcomes
from melmastoon_core.inference.provenance import Digests, Provenance, Purpose, Status
from melmastoon_core.json_values import Json, is_storable, storable

EXTERNAL_AGENT = "external-agent"


@attrs.frozen
class HandleAgentResponse:
    conversations: Conversations
    outcomes: Outcomes
    digests: Digests
    json: Json
    clock: Clock

    async def __call__(self, response: AgentResponse) -> None:
        """Store an agent's response once, with its provenance. The commit is what pushes it to the clients."""
        [refusal] = await self.many([response])
        if refusal is not None:
            raise refusal

    async def many(self, responses: Sequence[AgentResponse]) -> list[BadResponse | None]:
        """Store them in order and in one commit. Gives the reason for each that was refused."""
        now = self.clock.now()
        checked = [await self._checked(response, now) for response in responses]
        stored = iter(await self.conversations.append_answers([c for c in checked if isinstance(c, Answered)]))
        return [next(stored) if isinstance(each, Answered) else each for each in checked]

    async def _checked(self, response: AgentResponse, now: datetime) -> Answered | BadResponse:
        thread = await self.conversations.thread(storable(response.thread_id))
        if thread is None:
            return BadResponse("The response names no known thread in threadId.")
        if not (is_storable(response.response) and is_storable(response.phase)):
            response = attrs.evolve(response, response=storable(response.response), phase=storable(response.phase))
        digest = self.digests.of(thread.tenant_id, self.json.dumps([thread.id, response.response, response.details]))
        own = await self._own_record(thread, response) if "provenanceId" in response.extra else None
        record = own or external_provenance(self.digests, self.clock.new_id(), thread, response.message_id, digest, now)
        return Answered(thread=thread, response=response, digest=digest, provenance=record, provenance_is_new=not own)

    async def _own_record(self, thread: Thread, response: AgentResponse) -> Provenance | None:
        """A claim holds only if our own agent gave this very text to this very question."""
        result = await self.outcomes.result(thread.tenant_id, inference_id(thread.id, response.message_id))
        if result is None or result.output is None or result.provenance.id != response.extra["provenanceId"]:
            return None
        return result.provenance if storable(result.output["answer"]) == response.response else None


def external_provenance(
    digests: Digests, record_id: str, thread: Thread, message_id: int, output_hash: str, when: datetime
) -> Provenance:
    """The record of an answer that we did not make."""
    request_id = inference_id(thread.id, message_id)
    return Provenance(
        id=record_id,
        tenant_id=thread.tenant_id,
        request_id=request_id,
        capability_key="chat.external",
        status=Status.COMPLETED,
        purpose=Purpose.CHAT,
        provider=EXTERNAL_AGENT,
        model=EXTERNAL_AGENT,
        input_hash=digests.of(thread.tenant_id, request_id.encode()),
        output_hash=output_hash,
        created_at=when,
    )
