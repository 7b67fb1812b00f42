from aiohttp import web

from melmastoon.http.routing import Call, Routes
from melmastoon_adapters.telemetry.metrics import CONTENT_TYPE
from melmastoon_core.access import Role

routes = Routes("Health")


@routes.get("/metrics")
async def metrics(call: Call) -> web.Response:
    """This instance's metrics, in Prometheus's text format.

    They sum over all tenants, so this needs the role operator.
    """
    call.actor.require(Role.OPERATOR)
    return web.Response(body=(await call.container.metrics().text()).encode(), headers={"Content-Type": CONTENT_TYPE})
