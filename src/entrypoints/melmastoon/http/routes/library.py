"""What `Melmastoon.connect` talks to."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import orjson
from aiohttp import web
from pydantic import RootModel

from melmastoon.api.streaming import Stream
from melmastoon.http.errors import error_body
from melmastoon.http.routing import Call, Routes
from melmastoon.http.sse import send_events
from melmastoon_adapters.codec import to_wire
from melmastoon_core.errors import Forbidden, MelmastoonError, NotFound, RateLimited
from melmastoon_core.inference.models import TextSink
from melmastoon_core.json_values import JsonObject

if TYPE_CHECKING:
    from melmastoon.remote.methods import Method

_SIGN_OF_LIFE_S = 10


def _error_for_python(error: MelmastoonError) -> JsonObject:
    body = error_body(error)
    body["error"]["kinds"] = [kind.code for kind in type(error).__mro__ if issubclass(kind, MelmastoonError)]
    if isinstance(error, RateLimited):
        body["error"]["retryAfterS"] = error.retry_after_s
    return body


routes = Routes("Python client", _error_for_python)


class Arguments(RootModel[JsonObject], defer_build=True):
    """The method's arguments, by their Python names."""


@routes.post("/api/v1/library/staff/{name}")
async def call_as_staff(call: Call, name: str, body: Arguments) -> web.StreamResponse:
    """Run a method of the library, with the token's rights.

    This is for the Python client of the same version. The answer is server-sent events.
    """
    method = _method(name, for_customers=False)

    async def run(send: TextSink) -> Any:
        def callback(name: str) -> Callable[..., None]:
            return lambda *given: send(_event({"callback": name, "arguments": to_wire(given)}).decode())

        given = method.bound(body.root, callback)
        beating = asyncio.create_task(_show_life(send))
        try:
            return await method.function(method.area(call.container, call.actor), *given.args, **given.kwargs)
        finally:
            beating.cancel()

    return await send_events(
        call, Stream(run), piece=str.encode, end=_result, failure=lambda error: _event(_error_for_python(error))
    )


@routes.post("/api/v1/library/customer/{name}", auth="customer")
async def call_as_customer(call: Call, name: str, body: Arguments) -> web.StreamResponse:
    """Run a chat method of the library, for the token's customer."""
    method = _method(name, for_customers=True)
    given = method.bound(body.root, lambda _: lambda: None)
    if (named := given.arguments["customer"]) != call.customer.id:
        raise Forbidden(f"The call names the customer {named!r}, but its token is for {call.customer.id!r}.")
    result = await method.function(method.area(call.container), *given.args, **given.kwargs)
    return web.Response(body=_result(result), content_type="text/event-stream")


async def _show_life(send: TextSink) -> None:
    """It keeps proxies from closing a long call, and a write that fails ends the call of a client that has left."""
    while True:
        await asyncio.sleep(_SIGN_OF_LIFE_S)
        send(":\n\n")


def _method(name: str, *, for_customers: bool) -> "Method":
    from melmastoon.remote.methods import METHODS

    if (method := METHODS.get(name)) is None or method.for_customers != for_customers:
        raise NotFound("This server has no such method. Use its version of the client.")
    return method


def _result(value: Any) -> bytes:
    return _event({"result": to_wire(value)})


def _event(data: JsonObject) -> bytes:
    return b"data: %b\n\n" % orjson.dumps(data)
