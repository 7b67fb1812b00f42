"""Our routes, sockets and console inside a host's application."""

import contextlib

from aiohttp import web
from aiohttp.typedefs import Handler

from melmastoon.console.app import attach_console
from melmastoon.container import Container
from melmastoon.http.app import all_routes, description, preflight
from melmastoon.http.routing import MAX_BODY_BYTES, endpoint
from melmastoon.sockets.gateway import GATEWAY, Gateway
from melmastoon.wiring.chat import start_delivery
from melmastoon_core.errors import Misconfigured

_PROBES = ("/healthz", "/readyz", "/metrics")


async def mount(app: web.Application, container: Container, *, console: bool, probes: bool) -> Gateway:
    """It adds no catch-all, and nothing at `/api` or `/static`: a host is likely to use those itself."""
    if app.frozen or GATEWAY in app:
        raise Misconfigured("Mount once, before the application has started or in its `cleanup_ctx`.")
    routes = [route for route in all_routes() if probes or route.path not in _PROBES]
    taken = {resource.canonical for resource in app.router.resources()}
    if clashes := taken & {"/api-json", "/socket.io/", *(route.path for route in routes)}:
        raise Misconfigured(f"The application already serves {', '.join(sorted(clashes))}.")
    await start_delivery(container)

    hosts = set(app.router.routes())
    for route in routes:
        app.router.add_route(route.method, route.path, endpoint(route, container))
    for path in dict.fromkeys(route.path for route in routes):
        app.router.add_route("OPTIONS", path, preflight)
    app.router.add_get("/api-json", description)
    if console:
        attach_console(app, container)
    ours = set(app.router.routes()) - hosts

    @web.middleware
    async def our_body_limit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.match_info.route in ours:
            # It cannot be cloned once a host's middleware has read the body, and then there is no need.
            with contextlib.suppress(RuntimeError):
                request = request.clone(client_max_size=MAX_BODY_BYTES)
        return await handler(request)

    app.middlewares.append(our_body_limit)
    gateway = app[GATEWAY] = Gateway(container)
    gateway.server.attach(app)
    app.on_shutdown.append(gateway.drain)
    return gateway
