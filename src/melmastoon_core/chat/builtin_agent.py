"""The agent that answers a chat message through RunInference."""

import attrs

from melmastoon_core.access import PLATFORM, Actor, Audience
from melmastoon_core.chat.errors import AgentFailed
from melmastoon_core.chat.ports import Conversations, Fanout
from melmastoon_core.chat.values import AgentRequest, AgentResponse, Push, Speaker, Thread, inference_id
from melmastoon_core.errors import Conflict, Misconfigured
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.inference.ports import Outcomes
from melmastoon_core.inference.provenance import Purpose
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.inference.run_inference import RunInference
from melmastoon_core.json_values import JsonObject

RECENT_TURNS = 6
_MAX_TURN_CHARS = 2000


@attrs.frozen
class BuiltinAgent:
    """Its capability takes `question`, may take `history`, and gives `answer`."""

    capability_key: str
    run_inference: RunInference
    bindings: Bindings
    outcomes: Outcomes
    conversations: Conversations
    fanout: Fanout

    async def check(self) -> None:
        """Refuse at start what would fail at every message. A tenant's own capability is checked when it is used."""
        self._check(await self.bindings.active(PLATFORM, self.capability_key))

    async def answer(self, thread: Thread, request: AgentRequest) -> AgentResponse:
        """The same request always gets the same response, so one that is delivered again does no harm."""
        request_id = inference_id(thread.id, request.message_id)
        result = await self.outcomes.result(thread.tenant_id, request_id)
        if result is None:
            try:
                result = await self._run(thread, request, request_id)
            except Conflict:
                # Another worker had the same request, and recorded its answer first.
                if (result := await self.outcomes.result(thread.tenant_id, request_id)) is None:
                    raise
        if result.output is None:
            raise AgentFailed("This message was tried before, and got no answer.")
        return AgentResponse(
            message_id=request.message_id,
            thread_id=thread.id,
            response=result.output["answer"],
            phase="answered",
            is_complete=True,
            plan=_plan(result),
            extra={"provenanceId": result.provenance.id},
        )

    async def _run(self, thread: Thread, request: AgentRequest, request_id: str) -> Result:
        binding = await self.bindings.active(thread.tenant_id, self.capability_key)
        self._check(binding)
        inputs: JsonObject = {"question": request.content}
        if "history" in binding.prompt.content.input_schema["properties"]:
            turns = await self.conversations.turns_before(thread, request.message_id, RECENT_TURNS)
            inputs["history"] = [
                {"role": "user" if turn.role is Speaker.USER else "assistant", "text": turn.content[:_MAX_TURN_CHARS]}
                for turn in turns
            ]

        def push_delta(text: str) -> None:
            self.fanout.publish(thread.id, Push("messageDelta", {"messageId": request.message_id, "text": text}))

        inference = InferenceRequest(
            actor=Actor(thread.tenant_id, "chat-agent", frozenset()),
            capability_key=self.capability_key,
            inputs=inputs,
            ab_key=thread.id,
            purpose=Purpose.CHAT,
            audience=Audience.CUSTOMER,
            request_id=request_id,
        )
        return await self.run_inference(inference, push_delta)

    def _check(self, binding: Binding) -> None:
        content = binding.prompt.content
        if binding.capability.may_be_held:
            raise Misconfigured(
                f"MELMASTOON_AGENT_CAPABILITY is {self.capability_key}, whose output may be held for review. "
                "Chat cannot wait for a reviewer: choose a capability with no review policy and no manual step."
            )
        if "question" not in content.input_schema.get("properties", {}) or (
            "answer" not in content.output_schema.get("required", ())
        ):
            raise Misconfigured(
                f"MELMASTOON_AGENT_CAPABILITY is {self.capability_key}, which must take `question` and give `answer`."
            )


def _plan(result: Result) -> JsonObject:
    """The specification's `message` has five fields, so the sources travel in `plan`. Costs are not the customer's."""
    record = result.provenance
    return {
        "citations": [
            {"documentId": each.document_id, "title": each.title, "heading": each.heading, "text": each.text}
            for each in result.citations
        ],
        "provenance": {"id": record.id, "provider": record.provider, "model": record.model, "local": record.local},
    }
