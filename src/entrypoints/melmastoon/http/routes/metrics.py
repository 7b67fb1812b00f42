from aiohttp import web

from melmastoon.api.upkeep import Upkeep
from melmastoon.http.routing import Call, Routes
from melmastoon_adapters.telemetry.metrics import CONTENT_TYPE

routes = Routes("Health")


@routes.get("/metrics")
async def metrics(call: Call) -> web.Response:
    """This instance's metrics, in Prometheus's text format.

    They sum over all tenants, so this needs the role operator.
    """
    text = await Upkeep(call.container, call.actor).metrics()
    return web.Response(body=text.encode(), headers={"Content-Type": CONTENT_TYPE})
