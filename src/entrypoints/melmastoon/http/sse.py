"""Answers that are sent as server-sent events."""

from collections.abc import Callable

from aiohttp import web

from melmastoon.api.streaming import Stream
from melmastoon.http.limits import add_rate_limit_headers
from melmastoon.http.routing import Call, known_error
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.requests import Result


async def send_events(
    call: Call,
    stream: Stream,
    *,
    piece: Callable[[str], bytes],
    end: Callable[[Result], bytes],
    failure: Callable[[MelmastoonError], bytes],
) -> web.StreamResponse:
    """The headers wait for the first event, so a failure before any text is an ordinary error with its status."""
    response = web.StreamResponse(
        headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    )

    async def begin() -> None:
        if not response.prepared:
            add_rate_limit_headers(call)
            response.headers.update(call.headers)
            await response.prepare(call.request)

    def write_at_once(text: str) -> bool:
        transport = call.request.transport
        if transport is None or transport.is_closing() or transport.get_write_buffer_size():
            return False  # The loop below waits for a slow reader, and notices one that has left.
        data = piece(text)
        transport.write(b"%x\r\n%b\r\n" % (len(data), data))
        return True

    try:
        async with stream:
            async for text in stream:
                await begin()
                await response.write(piece(text))
                if "Transfer-Encoding" in response.headers and not response.compression:
                    stream.shortcut = write_at_once
            last = end(await stream.result())
    except ConnectionError:
        return response  # The client left. Leaving the block has cancelled the request, which is on record.
    except Exception as error:
        if not response.prepared:
            raise
        last = failure(known_error(error, call.container))
    try:
        await begin()
        await response.write_eof(last)
    except ConnectionError:
        pass
    return response
