"""The queue messages as bytes, and the published JSON Schemas of these and of every socket event."""

import functools
import json
from pathlib import Path
from typing import Any

import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.compiler import SchemasAndTemplates
from melmastoon_core.chat.errors import BadResponse
from melmastoon_core.chat.values import AgentRequest, AgentResponse
from melmastoon_core.errors import InvalidInput, Malformed, MelmastoonError, TooLarge
from melmastoon_core.inference.ports import Validator
from melmastoon_core.json_values import JsonObject, storable

SCHEMAS = Path(__file__).with_name("schemas")
MAX_RESPONSE_BYTES = 4_000_000


def schema(name: str) -> JsonObject:
    found: JsonObject = orjson.loads((SCHEMAS / f"{name}.json").read_bytes())
    return found


def request_bytes(request: AgentRequest) -> bytes:
    return orjson.dumps({"messageId": request.message_id, "threadId": request.thread_id, "content": request.content})


def parse_request(body: bytes) -> AgentRequest:
    data = codec.parse(body)
    if problems := _validator("agentRequest")(data):
        raise InvalidInput("The request is not valid.", problems)
    return AgentRequest(message_id=int(data["messageId"]), thread_id=data["threadId"], content=data["content"])


def response_bytes(response: AgentResponse) -> bytes:
    head = {"messageId": response.message_id, "threadId": response.thread_id, "response": response.response}
    try:
        # Not orjson, which refuses half a surrogate pair here that the reader would mend.
        return json.dumps({**response.details, **head}, ensure_ascii=False).encode(errors="backslashreplace")
    except (TypeError, ValueError, RecursionError) as error:
        raise BadResponse(f"The response cannot be written as JSON: {error}.") from None


def parse_response(body: bytes) -> AgentResponse:
    """Raises BadResponse, naming each field at fault."""
    try:
        if len(body) > MAX_RESPONSE_BYTES:
            raise TooLarge(f"A response may be {MAX_RESPONSE_BYTES:,} bytes at most.")
        data = _parse_mending_surrogates(body)
    except MelmastoonError as error:
        raise BadResponse(error.detail) from None
    if problems := _validator("agentResponse")(data):
        raise BadResponse("The response is not valid.", problems)
    return AgentResponse(
        message_id=int(data.pop("messageId")),
        thread_id=data.pop("threadId"),
        response=data.pop("response"),
        phase=data.pop("phase"),
        is_complete=data.pop("isComplete"),
        plan=data.pop("plan", None),
        extra=data,
    )


def _parse_mending_surrogates(body: bytes) -> Any:
    """An agent that cuts its text in the middle of an emoji sends half a pair, which orjson refuses."""
    try:
        return codec.parse(body)
    except Malformed as error:
        try:
            return codec.parse(storable(json.dumps(json.loads(body), ensure_ascii=False)))
        except (ValueError, RecursionError):
            raise error from None


@functools.cache
def _validator(name: str) -> Validator:
    return SchemasAndTemplates().validator(schema(name))
