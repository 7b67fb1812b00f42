import functools
from typing import Any

import orjson
from aiohttp import web

from melmastoon.api.streaming import Stream
from melmastoon.http.errors import error_body
from melmastoon.http.limits import add_rate_limit_headers
from melmastoon.http.routing import Body, Call, Items, Routes, json_response
from melmastoon.http.sse import send_events
from melmastoon_adapters.codec import to_wire
from melmastoon_core.catalog.list_capabilities import ListedCapability
from melmastoon_core.inference.provenance import Provenance, Status
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.json_values import JsonObject

routes = Routes("Inference")


class CompleteBody(Body):
    capability_key: str
    inputs: JsonObject
    timeout_ms: int | None = None
    stream: bool = False
    ab_key: str | None = None


@routes.post("/api/v1/ai/complete", returns=Result)
async def complete(call: Call, body: CompleteBody) -> web.StreamResponse:
    """Run a capability.

    A result that is held for review, or queued, comes with 202 and no output. `Cache-Control: no-cache` bypasses the
    cache, and an `Idempotency-Key` replays for 24 hours.
    With `stream`, the events are `delta`, then `result` or `error`.
    """
    headers = call.request.headers
    request = InferenceRequest(
        actor=call.actor,
        capability_key=body.capability_key,
        inputs=body.inputs,
        timeout_ms=body.timeout_ms,
        use_cache="no-" not in headers.get("Cache-Control", "").lower(),
        idempotency_key=headers.get("Idempotency-Key"),
        ab_key=body.ab_key,
    )
    run_inference = call.container.run_inference()
    try:
        if not body.stream:
            result = await run_inference(request)
            return json_response(
                _shown(result), 202 if result.status in (Status.PENDING_REVIEW, Status.QUEUED) else 200
            )
        return await send_events(
            call,
            Stream(functools.partial(run_inference, request)),
            piece=lambda text: _event(b"delta", {"text": text}),
            end=lambda result: _event(b"result", _shown(result)),
            failure=lambda error: _event(b"error", error_body(error)),
        )
    finally:
        add_rate_limit_headers(call)


@routes.get("/api/v1/ai/requests/{requestId}", returns=Result)
async def get_request(call: Call, request_id: str) -> JsonObject:
    """A request as it stands now."""
    return _shown(await call.container.read_records().result(call.actor, request_id))


@routes.get("/api/v1/ai/provenance/{provenanceId}")
async def get_provenance(call: Call, provenance_id: str) -> Provenance:
    """A stored provenance record."""
    return await call.container.read_records().provenance(call.actor, provenance_id)


@routes.get("/api/v1/ai/capabilities")
async def list_capabilities(call: Call) -> Items[ListedCapability]:
    """What this tenant can run."""
    return Items(await call.container.list_capabilities()(call.actor))


@routes.get("/api/v1/ai/capabilities/{key}")
async def get_capability(call: Call, key: str) -> ListedCapability:
    """One capability, with the schemas of its active prompt."""
    return await call.container.list_capabilities().one(call.actor, key)


def _shown(result: Result) -> JsonObject:
    shown: JsonObject = to_wire(result)
    if result.output is None:
        del shown["output"], shown["citations"]
    if result.review_id is None:
        del shown["reviewId"]
    if not result.notices:
        del shown["notices"]
    return shown


def _event(name: bytes, data: Any) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, orjson.dumps(data))
