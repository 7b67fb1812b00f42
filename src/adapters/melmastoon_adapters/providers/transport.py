"""HTTP to the providers, over one pool of connections. Every fault becomes an AttemptFailed."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp
import orjson
from yarl import URL

from melmastoon_adapters.providers import failures
from melmastoon_core.inference.models import AttemptFailed, Failure

Headers = Mapping[str, str]
JSON = {"Content-Type": "application/json"}

MAX_ANSWER_BYTES = 16_000_000
# Each token of a stream comes in an envelope of some 300 bytes.
MAX_STREAM_BYTES = 64_000_000
_LINGER_S = 0.05


class Transport:
    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    async def json(self, url: URL, headers: Headers, body: bytes | None = None) -> Any:
        """POSTs the body, or GETs without one."""
        try:
            response = await self._send(url, headers, body)
            try:
                data = await _read(response)
            finally:
                response.release()
        except (aiohttp.ClientError, OSError) as error:
            raise _unreachable(error) from None
        if response.status != 200:
            raise failures.of_response(response.status, response.headers, data)
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            raise failures.unreadable() from None

    async def stream(self, url: URL, headers: Headers, body: bytes, feed: Callable[[bytes], bool]) -> None:
        """Gives `feed` each network read, and no bytes at the end, until it answers that it has all."""
        try:
            response = await self._send(url, headers, body)
        except (aiohttp.ClientError, OSError) as error:
            raise _unreachable(error) from None
        try:
            if response.status != 200:
                raise failures.of_response(response.status, response.headers, await _read(response))
            content, size = response.content, 0
            while not feed(data := await content.readany()) and data:
                if (size := size + len(data)) > MAX_STREAM_BYTES:
                    raise _endless(MAX_STREAM_BYTES)
            if not content.is_eof():
                # The end of the body is on its way, and without it the connection cannot be used again.
                with contextlib.suppress(aiohttp.ClientError, OSError):
                    async with asyncio.timeout(_LINGER_S):
                        await content.readany()
        except aiohttp.ClientError:
            raise AttemptFailed(Failure.STREAM_ERROR, "The connection broke during the answer.", retry=True) from None
        finally:
            response.release()

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    def _send(self, url: URL, headers: Headers, body: bytes | None) -> Any:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                trust_env=False,
            )
        # A redirect would carry the key and the guest's text to another host.
        method = "GET" if body is None else "POST"
        return self._session.request(method, url, headers=headers, data=body, allow_redirects=False)


def encoded(body: Any) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:
        raise AttemptFailed(Failure.BAD_REQUEST, "The request cannot be written as JSON.") from None


async def _read(response: aiohttp.ClientResponse) -> bytes:
    content = response.content
    parts, size = [], 0
    while not content.at_eof():
        parts.append(data := await content.readany())
        if (size := size + len(data)) > MAX_ANSWER_BYTES:
            raise _endless(MAX_ANSWER_BYTES)
    return b"".join(parts)


def _endless(limit: int) -> AttemptFailed:
    return AttemptFailed(Failure.TOO_LARGE, f"The answer is longer than {limit // 1_000_000} MB.")


def _unreachable(error: Exception) -> AttemptFailed:
    """Only the error's type is named, since its text may hold the URL or the headers."""
    return AttemptFailed(Failure.CONNECTION, f"The connection failed ({type(error).__name__}).", retry=True)
