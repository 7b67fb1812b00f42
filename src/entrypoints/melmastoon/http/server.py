"""Our own server process."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import AsyncIterator

from aiohttp import web

from melmastoon.container import Container
from melmastoon.http.app import create_app
from melmastoon.wiring.chat import start_delivery
from melmastoon_core.errors import Misconfigured

log = logging.getLogger(__name__)
_DRAIN_S = 20


@contextlib.asynccontextmanager
async def serving(container: Container) -> AsyncIterator[str]:
    """Gives the base URL. On leaving, it stops listening and lets the requests under way finish."""
    settings = container.settings()
    await start_delivery(container)
    # No access log: the specification puts tokens in URLs.
    # aiohttp would go on inflating a body after we have refused it, so `read_body` does that.
    runner = web.AppRunner(create_app(container), access_log=None, auto_decompress=False, shutdown_timeout=_DRAIN_S)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.app_host, settings.app_port, backlog=2048).start()
        except OSError as error:
            raise Misconfigured(
                f"Cannot listen on {settings.app_host}:{settings.app_port}: {error.strerror}. Set APP_PORT or APP_HOST."
            ) from error
        url = settings.local_url(runner.addresses[0][1])
        log.info("server.ready", extra={"url": url})
        yield url
    finally:
        await runner.cleanup()


async def until_stopped() -> None:
    """Returns on SIGTERM or Ctrl-C."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    await stop.wait()
