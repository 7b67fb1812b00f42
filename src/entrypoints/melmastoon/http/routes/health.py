import asyncio
from collections.abc import Awaitable, Callable

import attrs
from aiohttp import web

from melmastoon.http.routing import Call, Routes, json_response
from melmastoon_core.errors import Unavailable

routes = Routes("Health")
_CHECK_TIMEOUT_S = 2


@attrs.frozen
class Health:
    ok: bool
    checks: dict[str, bool] = attrs.Factory(dict)


@routes.get("/healthz", auth="open")
async def alive(call: Call) -> Health:
    """The process is alive."""
    return Health(ok=True)


@routes.get("/readyz", auth="open", returns=Health)
async def ready(call: Call) -> web.Response:
    """Every server that this instance depends on is in reach. If not, 503."""
    probes = call.container.readiness()
    checks = dict(zip(probes, await asyncio.gather(*map(_passes, probes.values())), strict=True))
    return json_response(Health(all(checks.values()), checks), 200 if all(checks.values()) else 503)


async def _passes(probe: Callable[[], Awaitable[bool]]) -> bool:
    try:
        async with asyncio.timeout(_CHECK_TIMEOUT_S):
            return await probe()
    except (Unavailable, TimeoutError):
        return False
