"""Our routes, sockets and console beside a service's own. Run it with `python aiohttp_service.py`."""

from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web

from melmastoon import Melmastoon
from melmastoon.sockets.client import Client

AI = web.AppKey("ai", Melmastoon)


async def with_melmastoon(app: web.Application) -> AsyncIterator[None]:
    async with Melmastoon.open() as ai:
        app[AI] = ai
        gateway = await ai.mount(app)
        gateway.on("whoAmI", who_am_i)
        yield


async def who_am_i(client: Client, payload: Any) -> dict[str, str]:
    return {"customer": client.customer.id}


async def start_chat(request: web.Request) -> web.Response:
    # A real service takes the guest from its own sign-in.
    ai, guest = request.app[AI], "guest-1"
    await ai.chat.register_project("stay-1", customer=guest, tenant="acme")
    return web.json_response({"projectId": "stay-1", "token": ai.tokens.customer(guest)})


def create_app() -> web.Application:
    app = web.Application()
    app.router.add_post("/chat", start_chat)
    app.cleanup_ctx.append(with_melmastoon)
    return app


if __name__ == "__main__":
    # No access log: a chat client may put its token in the URL.
    web.run_app(create_app(), host="127.0.0.1", access_log=None)
