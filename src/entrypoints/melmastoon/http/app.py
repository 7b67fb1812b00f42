"""The aiohttp application."""

import functools
import importlib
import pkgutil
from pathlib import Path

import orjson
from aiohttp import web

import melmastoon.http.routes
from melmastoon.console.app import attach_console
from melmastoon.container import Container
from melmastoon.http import openapi
from melmastoon.http.errors import MethodNotAllowed, error_response
from melmastoon.http.routing import MAX_BODY_BYTES, Route, cors_headers, endpoint, known_error
from melmastoon.sockets.gateway import attach_gateway
from melmastoon_core.errors import NotFound

STATIC = Path(__file__).with_name("static")


@functools.cache
def all_routes() -> list[Route]:
    package = melmastoon.http.routes
    modules = (importlib.import_module(f"{package.__name__}.{m.name}") for m in pkgutil.iter_modules(package.__path__))
    return [route for module in modules for route in module.routes.all]


def create_app(container: Container) -> web.Application:
    app = web.Application(client_max_size=MAX_BODY_BYTES)
    for route in all_routes():
        app.router.add_route(route.method, route.path, endpoint(route, container))
    app.router.add_get("/api", _swagger_ui)
    app.router.add_get("/api-json", description)
    app.router.add_static("/static", STATIC)
    attach_gateway(app, container)
    attach_console(app, container)

    async def unrouted(request: web.Request) -> web.Response:
        others = [await resource.resolve(request) for resource in app.router.resources()]
        allowed = ", ".join(sorted({method for match, methods in others if match is None for method in methods}))
        if request.method == "OPTIONS" and request.path.startswith(("/api", "/v1")):
            return await preflight(request)
        error = MethodNotAllowed(f"Use {allowed}.") if allowed else NotFound("There is no such route. See /api.")
        response = error_response(known_error(error, container))
        response.headers.update({"Allow": allowed} if allowed else {})
        return response

    app.router.add_route("*", "/{rest:.*}", unrouted)
    return app


async def preflight(request: web.Request) -> web.Response:
    asked = request.headers.get("Access-Control-Request-Headers", "")
    headers = {
        "Access-Control-Allow-Methods": "GET, HEAD, PUT, PATCH, POST, DELETE",
        "Access-Control-Allow-Headers": asked,
        "Access-Control-Max-Age": "600",
    }
    return web.Response(status=204, headers={**cors_headers(request), **headers})


async def _swagger_ui(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "swagger.html")


async def description(request: web.Request) -> web.Response:
    return web.Response(body=_document(), content_type="application/json", headers=cors_headers(request))


@functools.cache
def _document() -> bytes:
    return orjson.dumps(openapi.document(all_routes()))
