"""The route table. A handler's signature says what it takes and gives, for the server and for OpenAPI alike.

    @routes.post("/api/v1/things/{thingId}", status=201)
    async def make_thing(call: Call, thing_id: str, body: ThingBody, query: ThingQuery) -> Thing:

`query` is a pydantic model, and `body` is one or a core value.
The answer is a core value, plain JSON, None, or a response.
"""

import asyncio
import gzip
import io
import logging
import re
import zlib
from collections.abc import Awaitable, Callable
from typing import Any, Generic, Literal, TypeVar, get_type_hints

import attrs
import orjson
from aiohttp import web
from pydantic import BaseModel, ConfigDict, ValidationError

from melmastoon.container import Container
from melmastoon.http.errors import error_body, error_response
from melmastoon_adapters import codec
from melmastoon_adapters.tokens import Tokens
from melmastoon_core.access import Actor, Customer
from melmastoon_core.errors import InvalidInput, Malformed, MelmastoonError, Problem, TooLarge, Unauthenticated
from melmastoon_core.json_values import JsonObject

log = logging.getLogger(__name__)
T = TypeVar("T")
H = TypeVar("H", bound=Callable[..., Awaitable[Any]])
Auth = Literal["staff", "customer", "open"]

MAX_BODY_BYTES = 25_000_000
_GZIP = b"\x1f\x8b"
_EXPOSED = "Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset"


class Body(BaseModel):
    """Strict, so that `"1"` is not taken for 1, and a misspelt field is not dropped in silence."""

    model_config = ConfigDict(strict=True, extra="forbid", alias_generator=codec.camel, defer_build=True)


class Query(BaseModel):
    model_config = ConfigDict(alias_generator=codec.camel, defer_build=True)


@attrs.frozen
class Items(Generic[T]):
    items: list[T]


@attrs.define
class Call:
    request: web.Request
    container: Container
    headers: dict[str, str]
    """Added to the answer, also when that is an error."""
    actor: Actor = attrs.field(init=False)
    customer: Customer = attrs.field(init=False)


def json_response(value: Any, status: int = 200) -> web.Response:
    """A dict is taken to be plain JSON already."""
    body = orjson.dumps(value if type(value) is dict else codec.to_wire(value))
    return web.Response(body=body, status=status, content_type="application/json")


@attrs.frozen
class Route:
    group: "Routes"
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    auth: Auth
    status: int
    returns: Any
    """For OpenAPI, where the handler builds its own response."""

    @property
    def path_parameters(self) -> list[str]:
        return re.findall(r"{(\w+)", self.path)

    @property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.handler)


class Routes:
    def __init__(self, tag: str, error_body: Callable[[MelmastoonError], JsonObject] = error_body) -> None:
        self.tag = tag
        self.error_body = error_body
        self.all: list[Route] = []
        methods = (_Method(self, name) for name in ("GET", "POST", "PUT", "PATCH", "DELETE"))
        self.get, self.post, self.put, self.patch, self.delete = methods


@attrs.frozen
class _Method:
    routes: Routes
    name: str

    def __call__(self, path: str, *, auth: Auth = "staff", status: int = 200, returns: Any = None) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.routes.all.append(Route(self.routes, self.name, path, handler, auth, status, returns))
            return handler

        return register


def endpoint(route: Route, container: Container) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    hints = route.hints
    body_model, query_model = hints.get("body"), hints.get("query")
    in_path = {name: codec.camel(name) for name in hints if codec.camel(name) in route.path_parameters}
    tokens = container.tokens()

    async def handle(request: web.Request) -> web.StreamResponse:
        call = Call(request, container, cors_headers(request))
        try:
            _authenticate(call, route.auth, tokens)
            arguments: dict[str, Any] = {name: request.match_info[key] for name, key in in_path.items()}
            if query_model is not None:
                arguments["query"] = validated(query_model, dict(request.query))
            if body_model is not None:
                arguments["body"] = validated(body_model, codec.parse(await read_body(request) or b"{}"))
            answer = _response(await route.handler(call, **arguments), route.status)
        except ConnectionError:
            raise
        except Exception as raised:
            error = known_error(raised, container)
            answer = error_response(error, route.group.error_body(error))
            del error  # Its traceback holds this frame: a cycle that would keep the refused body until a collection.
        if call.headers and not answer.prepared:
            answer.headers.update(call.headers)
        return answer

    spans = container.spans()
    return handle if spans is None else spans.around_route(route.method, route.path, handle)


def _response(answer: Any, status: int) -> web.StreamResponse:
    if isinstance(answer, web.StreamResponse):
        return answer
    return web.Response(status=204) if answer is None else json_response(answer, status)


def known_error(error: Exception, container: Container) -> MelmastoonError:
    """The error to show. One that is our own bug is logged, under the id that the caller gets."""
    known = error if isinstance(error, MelmastoonError) else MelmastoonError("Something failed on our side.")
    known.request_id = known.request_id or container.clock().new_id()
    container.metrics().http_errors[known.code] += 1
    if known is not error:
        log.error("request.failed", exc_info=error, extra={"request_id": known.request_id})
    return known


def cors_headers(request: web.Request) -> dict[str, str]:
    """Any origin, as the specification has it. That is safe since these routes take a token and never a cookie."""
    if (origin := request.headers.get("Origin")) is None:
        return {}
    return {
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Expose-Headers": _EXPOSED,
        "Vary": "Origin",
    }


async def read_body(request: web.Request) -> bytes:
    try:
        if (request.content_length or 0) <= MAX_BODY_BYTES:
            body = await request.read()
            # A host's server may have inflated it already.
            if body.startswith(_GZIP) and "Content-Encoding" in request.headers:
                body = await asyncio.to_thread(_inflated, body)
            if len(body) <= MAX_BODY_BYTES:
                return body
    except web.HTTPRequestEntityTooLarge:
        pass
    raise TooLarge(f"A body may be {MAX_BODY_BYTES // 1_000_000} MB at most.")


def _inflated(body: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Malformed("The body is not whole gzip data.") from None


def validated(model: Any, data: Any) -> Any:
    if attrs.has(model):
        return codec.from_wire(data, model)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_input=False, include_url=False)[:20]
        problems = [Problem(".".join(map(str, each["loc"])), _message(each["type"], each["msg"])) for each in faults]
        raise InvalidInput("The request is not valid.", problems) from None


def _message(kind: str, text: str) -> str:
    return "must be a JSON object" if kind == "model_type" else text.removeprefix("Value error, ")


def _authenticate(call: Call, auth: Auth, tokens: Tokens) -> None:
    if auth == "open":
        return
    scheme, _, token = call.request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Unauthenticated("Send the header `Authorization: Bearer TOKEN`. `melmastoon token` prints one.")
    if auth == "staff":
        call.actor = tokens.staff(token.strip())
    else:
        call.customer = tokens.customer(token.strip())
