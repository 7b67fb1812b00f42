"""Kept-alive HTTP/1.1 connections, parsed by httptools.

aiohttp's client took a quarter of a request's CPU, and wakes a task for each chunk of a stream. A provider needs none
of its cookies, redirects or encodings.
"""

import asyncio
import functools
import socket
import ssl
from collections import defaultdict
from collections.abc import Callable

import aiohappyeyeballs
import httptools
from yarl import URL

Feed = Callable[[bytes], bool]
"""Gets the body as it is read, and no bytes at its end, until it answers that it has all."""

_IDLE_S = 15


class TooLong(Exception):
    """The response is past its limit."""


class Response:
    __slots__ = ("done", "feed", "headers", "parts", "room", "status")

    def __init__(self, done: "asyncio.Future[None]", feed: Feed | None, max_bytes: int) -> None:
        self.done = done
        self.feed = feed
        self.room = max_bytes
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.parts: list[bytes] = []
        """The body, or what `feed` has not had. Only a response with the status 200 is fed."""


class Connection(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, idle: dict["Connection", None], everyone: set["Connection"]) -> None:
        self._idle = idle
        self._everyone = everyone
        self._parser = httptools.HttpResponseParser(self)
        self._response: Response | None = None
        self._whole = self._reusable = False
        self.stale = False

    def send(self, request: bytes, response: Response) -> None:
        self._response, self._whole, self.stale = response, False, False
        self._transport.write(request)

    @property
    def is_waited_for(self) -> bool:
        return self._response is not None and not self._response.done.done()

    def abandon(self, response: Response) -> None:
        """Closing is how a provider learns to stop writing. If the response just ended, another may have begun."""
        if self._response is response:
            self.close()

    def close(self) -> None:
        self._idle.pop(self, None)
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]
        self._everyone.add(self)

    def data_received(self, data: bytes) -> None:
        if (response := self._response) is None:
            self.close()  # Such as a 408 to a connection that has been idle.
            return
        try:
            response.room -= len(data)
            if response.room < 0:
                raise TooLong
            self._parser.feed_data(data)
            self._pass_on(response)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail(response, ConnectionError())
        except Exception as error:
            self._fail(response, error)
        else:
            if self._whole and self._reusable:
                self._response, self._idle[self] = None, None
            elif self._whole:
                self.close()

    def eof_received(self) -> None:
        self._idle.pop(self, None)

    def connection_lost(self, error: Exception | None) -> None:
        self._idle.pop(self, None)
        self._everyone.discard(self)
        if (response := self._response) is None or response.done.done():
            return
        framed = any(name.lower() in (b"content-length", b"transfer-encoding") for name, _ in response.headers)
        try:
            if error or framed or not response.status:
                raise error or ConnectionResetError()
            self._whole = True  # A body with no stated length ends with its connection.
            self._pass_on(response)
        except Exception as failure:
            response.done.set_exception(failure)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._response.headers.append((name, value))  # type: ignore[union-attr]

    def on_headers_complete(self) -> None:
        if self._whole:
            raise ConnectionError  # A second response to one request.
        if (status := self._parser.get_status_code()) >= 200:
            self._response.status = status  # type: ignore[union-attr]

    def on_body(self, body: bytes) -> None:
        self._response.parts.append(body)  # type: ignore[union-attr]

    def on_message_complete(self) -> None:
        self._whole = bool(self._response.status)  # type: ignore[union-attr]
        self._reusable = self._parser.should_keep_alive()

    def _pass_on(self, response: Response) -> None:
        if response.done.done():
            response.parts.clear()  # The rest is read only so that the connection can be used again.
            return
        has_all = self._whole
        if response.feed is not None and response.status == 200:
            data, response.parts = b"".join(response.parts), []
            if data and response.feed(data):
                has_all = True
            elif self._whole:
                response.feed(b"")
        if has_all:
            response.done.set_result(None)

    def _fail(self, response: Response, error: Exception) -> None:
        self.close()
        if not response.done.done():
            response.done.set_exception(error)


class Connections:
    """As many as there are calls under way. One that nobody has used for a while is closed."""

    def __init__(self) -> None:
        self._idle: defaultdict[URL, dict[Connection, None]] = defaultdict(dict)
        self._everyone: set[Connection] = set()
        self._sweep: asyncio.TimerHandle | None = None

    async def exchange(self, origin: URL, request: bytes, response: Response) -> None:
        """Raises OSError, TooLong, or whatever the response's `feed` does."""
        idle = self._idle[origin]
        connection = idle.popitem()[0] if idle else await self._connect(origin)
        connection.send(request, response)
        try:
            await response.done
        except asyncio.CancelledError:
            connection.abandon(response)
            raise

    def close(self) -> None:
        if self._sweep is not None:
            self._sweep.cancel()
        for connection in list(self._everyone):
            connection.close()

    async def _connect(self, origin: URL) -> Connection:
        loop, tls = asyncio.get_running_loop(), origin.scheme == "https"
        addresses = await loop.getaddrinfo(origin.raw_host, origin.port, type=socket.SOCK_STREAM)
        _, connection = await loop.create_connection(
            lambda: Connection(self._idle[origin], self._everyone),
            sock=await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25),
            ssl=self._tls if tls else None,
            server_hostname=origin.raw_host if tls else None,
        )
        if connection not in self._everyone:
            raise ConnectionResetError
        self._sweep = self._sweep or loop.call_later(_IDLE_S / 2, self._close_unused)
        return connection

    @functools.cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _close_unused(self) -> None:
        for connection in [each for each in self._everyone if not each.is_waited_for]:
            if connection.stale:
                connection.close()
            connection.stale = True
        self._sweep = asyncio.get_running_loop().call_later(_IDLE_S / 2, self._close_unused) if self._everyone else None
