"""A project's one thread, and what travels along it."""

from datetime import datetime
from enum import StrEnum

import attrs

from melmastoon_core.json_values import JsonObject

MAX_MESSAGE_BYTES = 1_000_000


@attrs.frozen(kw_only=True)
class Thread:
    id: str
    project_id: str
    tenant_id: str


class Speaker(StrEnum):
    USER = "USER"
    ASSISTANT = "ASSISTANT"


@attrs.frozen
class Question:
    content: str
    client_message_id: str | None = None
    traceparent: str | None = attrs.field(default=None, eq=False)


@attrs.frozen(kw_only=True)
class AgentRequest:
    message_id: int
    thread_id: str
    content: str
    traceparent: str | None = attrs.field(default=None, eq=False)
    """The W3C trace that it belongs to. It travels in headers, never in the payload."""


@attrs.frozen(kw_only=True)
class AgentResponse:
    message_id: int
    """The id of the question that it answers."""
    thread_id: str
    response: str
    phase: str
    is_complete: bool
    plan: JsonObject | None
    extra: JsonObject = attrs.Factory(dict)
    """Any further fields that the agent sent."""
    traceparent: str | None = attrs.field(default=None, eq=False)

    @property
    def details(self) -> JsonObject:
        """The message's metadata, and the state's data."""
        return {**self.extra, "phase": self.phase, "isComplete": self.is_complete, "plan": self.plan}


@attrs.frozen(kw_only=True)
class ChatMessage:
    message_id: int
    thread_id: str
    role: Speaker
    content: str
    metadata: JsonObject | None
    created_at: datetime
    reply_to: int | None = None
    provenance_id: str | None = None


@attrs.frozen(kw_only=True)
class ThreadState:
    thread_id: str
    status: str
    data: JsonObject
    updated_at: datetime


@attrs.frozen(kw_only=True)
class PageMeta:
    page: int
    limit: int
    total: int


@attrs.frozen(kw_only=True)
class History:
    data: tuple[ChatMessage, ...]
    meta: PageMeta


@attrs.frozen
class Push:
    """A socket event for a project's clients. A stored one has a cursor, by which a client can resume."""

    event: str
    data: JsonObject
    cursor: int | None = None


def answer_push(reply_to: int | None, text: str, details: JsonObject, cursor: int) -> Push:
    data = {
        "messageId": reply_to,
        "response": text,
        "phase": details.get("phase"),
        "isComplete": details.get("isComplete"),
        "plan": details.get("plan"),
    }
    return Push("message", data, cursor)


def failure_push(reply_to: int, code: str, cursor: int) -> Push:
    return Push("messageFailed", {"messageId": reply_to, "code": code}, cursor)


@attrs.frozen(kw_only=True)
class DeadLetter:
    """A response that was refused, as it arrived."""

    id: str
    body: bytes
    reason: str
    created_at: datetime


def inference_id(thread_id: str, message_id: int) -> str:
    """The request id in the provenance of an answer to that question."""
    return f"{thread_id}:{message_id}"
