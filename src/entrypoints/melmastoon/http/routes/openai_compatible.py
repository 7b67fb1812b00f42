import functools

import orjson
from aiohttp import web

from melmastoon.api.streaming import Stream
from melmastoon.http.limits import add_rate_limit_headers
from melmastoon.http.openai_protocol import ChatBody, Completion, openai_error_body
from melmastoon.http.routing import Call, Routes, json_response, read_body
from melmastoon.http.sse import send_events
from melmastoon_core.access import Role
from melmastoon_core.inference.policy import CHAT_COMPLETIONS
from melmastoon_core.inference.requests import InferenceRequest
from melmastoon_core.json_values import JsonObject

routes = Routes("OpenAI-compatible", openai_error_body)


@routes.post("/v1/chat/completions", returns=JsonObject)
async def chat_completions(call: Call, body: ChatBody) -> web.StreamResponse:
    """OpenAI's protocol, with masking, budget, rate limit and provenance.

    The staff token is the API key. `model` is an alias or `provider/model-id`.
    """
    request = InferenceRequest(
        actor=call.actor,
        capability_key=CHAT_COMPLETIONS,
        inputs=orjson.loads(await read_body(call.request)),
        idempotency_key=call.request.headers.get("Idempotency-Key"),
    )
    clock = call.container.clock()
    completion = Completion(clock.new_id(), int(clock.now().timestamp()), body)
    run = functools.partial(
        call.container.complete_chat(), request, [body.model, *body.fallbacks], body.model_request()
    )
    try:
        if not body.stream:
            return json_response(completion.whole(await run()))
        return await send_events(
            call, Stream(run), piece=completion.piece, end=completion.end, failure=completion.failure
        )
    finally:
        add_rate_limit_headers(call)


@routes.get("/v1/models")
async def list_models(call: Call) -> JsonObject:
    """The aliases and known models whose provider is configured. Any other `provider/model-id` of those works too."""
    call.actor.require(Role.CALLER)
    models = call.container.complete_chat().listed()
    listed = [
        {"id": name, "object": "model", "created": 0, "owned_by": model.provider} for name, model in models.items()
    ]
    return {"object": "list", "data": listed}
