"""An instance whose methods are run by a server."""

import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar, cast

import httpx
import orjson

import melmastoon.errors as errors
from melmastoon.api.area import LIBRARY
from melmastoon.api.instance import Melmastoon
from melmastoon.remote.files import send_files
from melmastoon.remote.methods import METHODS, Method
from melmastoon_adapters.codec import from_wire, to_wire
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.errors import InvalidInput, MelmastoonError, Misconfigured, Problem, RateLimited, Unavailable
from melmastoon_core.json_values import JsonObject

M = TypeVar("M", bound=Melmastoon)
StaffToken = str | Callable[[str, str], str | Awaitable[str]]
CustomerToken = str | Callable[[str], str | Awaitable[str]]

# The server sends a sign of life far more often, however long a call takes.
_TIMEOUT = httpx.Timeout(60, connect=10, pool=None)
# A call holds its connection while it waits, so a cap would let waits for reviews shut out the decisions.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)
_DATA = b"data: "
_BY_CODE = {kind.code: kind for kind in (getattr(errors, name) for name in errors.__all__)}


class _NoContainer:
    def __getattr__(self, name: str) -> Any:
        raise Misconfigured("This has no remote form: it needs an instance in this process, from `Melmastoon.open`.")


@contextlib.asynccontextmanager
async def connected(
    kind: type[M],
    url: str,
    token: StaffToken | None,
    customer_token: CustomerToken | None,
    http: httpx.AsyncClient | None,
) -> AsyncIterator[M]:
    if not url.lower().startswith(("http://", "https://")):
        raise Misconfigured("The server's URL must start with http:// or https://.")
    async with contextlib.AsyncExitStack() as stack:
        http = http or await stack.enter_async_context(httpx.AsyncClient(trust_env=False, limits=_LIMITS))
        server, ai = _Server(http, url.rstrip("/"), token, customer_token), kind(cast(Any, _NoContainer()))
        for method in METHODS.values():
            if method.area_name == "files":
                vars(ai.knowledge)["_store"] = functools.partial(send_files, server.stand_in(method))
            else:
                area = getattr(ai, method.area_name) if method.area_name else ai
                vars(area)[method.function.__name__] = server.stand_in(method)
        yield ai


class _Server:
    def __init__(
        self, http: httpx.AsyncClient, url: str, token: StaffToken | None, customer_token: CustomerToken | None
    ) -> None:
        self._http = http
        self._url = url
        self._token = token
        self._customer_token = customer_token

    def stand_in(self, method: Method) -> Callable[..., Awaitable[Any]]:
        @functools.wraps(method.function, assigned=("__name__", "__doc__"))
        async def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return await self._call(method, method.signature.bind(*args, **kwargs).arguments)
            except httpx.RequestError as error:
                raise Unavailable(f"The server cannot be reached: {str(error) or type(error).__name__}") from error

        return call

    async def _call(self, method: Method, arguments: dict[str, Any]) -> Any:
        callbacks = {name: given for name in method.callbacks if (given := arguments.pop(name, None))}
        body = _json({**arguments, **dict.fromkeys(callbacks, True)})
        headers = {
            "Authorization": f"Bearer {await self._bearer(method, arguments)}",
            "Content-Type": "application/json",
        }
        url = f"{self._url}/api/v1/library/{'customer' if method.for_customers else 'staff'}/{method.name}"
        outcome = None
        async with self._http.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT) as response:
            if response.status_code != httpx.codes.OK:
                raise _refusal(response, await response.aread())
            async for event in _events(response):
                if name := event.get("callback"):
                    callbacks[name](*map(_value, event["arguments"], method.callbacks[name]))
                else:
                    outcome = event  # Reading on to the end lets the connection be used again.
        if outcome is None:
            raise Unavailable("The server's answer ended before its result.")
        if "error" in outcome:
            raise _error(outcome["error"])
        return _value(outcome["result"], method.signature.return_annotation)

    async def _bearer(self, method: Method, arguments: dict[str, Any]) -> str:
        source: Any
        if method.for_customers:
            name, source, whose = "customer_token", self._customer_token, [arguments["customer"]]
        else:
            name, source = "token", self._token
            whose = [arguments.get("tenant") or DEMO_TENANT, arguments.get("subject", LIBRARY)]
        token = source(*whose) if callable(source) else source
        token = await token if inspect.isawaitable(token) else token
        if not (isinstance(token, str) and token.isascii() and (token := token.strip()) and token.isprintable()):
            raise Misconfigured(f"{method.name} needs a token for {whose[0]!r}. Pass `{name}` to `connect`.")
        return token


async def _events(response: httpx.Response) -> AsyncIterator[JsonObject]:
    # Not `aiter_lines`, which also breaks at U+2028 and the like, in the middle of a guest's text.
    pending = bytearray()
    async for chunk in response.aiter_bytes():
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                if line.startswith(_DATA):
                    yield orjson.loads(line[len(_DATA) :])


def _json(arguments: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(arguments, _plain, orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"The input cannot be written as JSON: {error}.") from None


def _plain(value: Any) -> Any:
    if (plain := to_wire(value)) is value:
        raise TypeError
    return plain


def _value(data: Any, kind: Any) -> Any:
    try:
        return None if data is None else from_wire(data, kind)
    except InvalidInput as error:
        raise Misconfigured("The answer cannot be read. Use the server's version here too.", error.problems) from None


def _refusal(response: httpx.Response, body: bytes) -> MelmastoonError:
    try:
        return _error(orjson.loads(body)["error"])
    except (ValueError, LookupError, TypeError):
        kind = Unavailable if response.is_server_error else Misconfigured
        return kind(f"HTTP {response.status_code} came from something that is not Melmastoon. Check the URL.")


def _error(sent: JsonObject) -> MelmastoonError:
    kind = next((_BY_CODE[code] for code in sent.get("kinds", [sent["code"]]) if code in _BY_CODE), MelmastoonError)
    error = kind.__new__(kind)
    MelmastoonError.__init__(error, sent["detail"], [Problem(**each) for each in sent["errors"]])
    error.code, error.retriable, error.request_id = sent["code"], sent["retriable"], sent["requestId"]
    if isinstance(error, RateLimited):
        error.retry_after_s = sent.get("retryAfterS", error.retry_after_s)
    return error
