import asyncio
import contextlib
from typing import Any

import orjson
from aiohttp import web

from melmastoon.http.errors import error_body
from melmastoon.http.routing import Body, Call, Routes, json_response, known_error
from melmastoon_adapters.background import cancel
from melmastoon_adapters.codec import to_wire
from melmastoon_core.sync.contract import Batch, Forwarded, Handover, Inquiry, Items, Manifest, News, Positions

routes = Routes("Edge nodes")
_SIGN_OF_LIFE_S = 0.4


class ManifestBody(Body):
    known_digest: str = ""


class ItemsBody(Body):
    names: list[str]


class PositionsBody(Body):
    key: str
    caught_up: bool = False


@routes.post("/api/v1/sync/ping")
async def ping(call: Call) -> None:
    """Tells a node that the link and its token work."""
    call.container.serve_requests().admit(call.actor)


@routes.post("/api/v1/sync/forward")
async def forward(call: Call, body: Forwarded) -> web.StreamResponse:
    """Run a node's request.

    The answer is JSON lines: any `delta`, then `result` or `error`. An empty line says that it is still running.
    """
    serve = call.container.serve_requests()
    serve.admit(call.actor)
    lines: asyncio.Queue[bytes | None] = asyncio.Queue()

    def send(event: dict[str, Any]) -> None:
        lines.put_nowait(orjson.dumps(event) + b"\n")

    async def run() -> None:
        try:
            send({"result": to_wire(await serve.forwarded(call.actor, body, lambda text: send({"delta": text})))})
        except Exception as error:
            send(error_body(known_error(error, call.container)))
        finally:
            lines.put_nowait(None)

    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson", "X-Accel-Buffering": "no"})
    running = asyncio.create_task(run())
    try:
        with contextlib.suppress(ConnectionError):
            await response.prepare(call.request)
            while line := await _next_line(lines):
                await response.write(line)
            await response.write_eof()
    finally:
        await cancel(running)
    return response


@routes.post("/api/v1/sync/manifest", returns=Manifest)
async def manifest(call: Call, body: ManifestBody) -> web.Response:
    """The name and version of each item in the tenant's bundle."""
    return _compressed(await call.container.serve_bundle().manifest(call.actor, body.known_digest))


@routes.post("/api/v1/sync/items", returns=Items)
async def items(call: Call, body: ItemsBody) -> web.Response:
    """Items of the bundle: as many of the first as fit in about a megabyte."""
    return _compressed(await call.container.serve_bundle().items(call.actor, body.names))


@routes.post("/api/v1/sync/positions")
async def positions(call: Call, body: PositionsBody) -> Positions:
    """How much of each of a node's chains has arrived."""
    return await call.container.receive_records().positions(call.actor, body.key, caught_up=body.caught_up)


@routes.post("/api/v1/sync/records")
async def records(call: Call, body: Batch) -> Positions:
    """Add a node's provenance records to its tenant's log. Sending them again changes nothing."""
    return await call.container.receive_records()(call.actor, body)


@routes.post("/api/v1/sync/handovers")
async def hand_over(call: Call, body: Handover) -> None:
    """Take a node's held draft into the inbox, or its job into the queue."""
    await call.container.serve_requests().take_over(call.actor, body)


@routes.post("/api/v1/sync/news")
async def news(call: Call, body: Inquiry) -> News:
    """How the requests that a node waits for have ended."""
    return await call.container.serve_requests().news(call.actor, body)


async def _next_line(lines: "asyncio.Queue[bytes | None]") -> bytes | None:
    try:
        async with asyncio.timeout(_SIGN_OF_LIFE_S):
            return await lines.get()
    except TimeoutError:
        return b"\n"


def _compressed(value: Any) -> web.Response:
    response = json_response(value)
    response.enable_compression()
    return response
