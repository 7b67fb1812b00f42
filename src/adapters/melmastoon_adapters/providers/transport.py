"""HTTP to the providers. Every fault becomes an AttemptFailed.

No redirect is followed, since it would carry the key and the guest's text to another host.
"""

import asyncio
import base64
import functools
from collections.abc import Mapping
from typing import Any

import orjson
from yarl import URL

from melmastoon_adapters.providers import failures
from melmastoon_adapters.providers.connections import Connections, Feed, Response, TooLong
from melmastoon_core.inference.models import AttemptFailed, Failure

Headers = Mapping[str, str]
JSON = {"Content-Type": "application/json"}

MAX_ANSWER_BYTES = 16_000_000
# Each token of a stream comes in an envelope of some 300 bytes.
MAX_STREAM_BYTES = 64_000_000


class Transport:
    def __init__(self) -> None:
        self._connections = Connections()
        self._target = functools.lru_cache(256)(_target)

    async def json(self, url: URL, headers: Headers, body: bytes | None = None) -> Any:
        """POSTs the body, or GETs without one."""
        response = await self._send(url, headers, body, None)
        try:
            return orjson.loads(b"".join(response.parts))
        except orjson.JSONDecodeError:
            raise failures.unreadable() from None

    async def stream(self, url: URL, headers: Headers, body: bytes, feed: Feed) -> None:
        await self._send(url, headers, body, feed)

    async def close(self) -> None:
        self._connections.close()

    async def _send(self, url: URL, headers: Headers, body: bytes | None, feed: Feed | None) -> Response:
        origin, start = self._target(url)
        fields = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        if not (fields.isascii() and fields.count("\n") == fields.count("\r") == len(headers)):
            raise AttemptFailed(Failure.AUTH, "The key holds a character that no header can.")
        if body is None:
            request = f"GET {start}{fields}\r\n".encode()
        else:
            request = f"POST {start}{fields}Content-Length: {len(body)}\r\n\r\n".encode() + body
        limit = MAX_ANSWER_BYTES if feed is None else MAX_STREAM_BYTES
        response = Response(asyncio.get_running_loop().create_future(), feed, limit)
        try:
            await self._connections.exchange(origin, request, response)
        except TooLong:
            raise AttemptFailed(Failure.TOO_LARGE, f"The answer is longer than {limit // 1_000_000} MB.") from None
        except OSError as error:
            if feed is not None and response.status == 200:
                raise AttemptFailed(
                    Failure.STREAM_ERROR, "The connection broke during the answer.", retry=True
                ) from None
            # Only the error's type is named, since its text may hold the address.
            detail = f"The connection failed ({type(error).__name__})."
            raise AttemptFailed(Failure.CONNECTION, detail, retry=True) from None
        if response.status != 200:
            said = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers}
            raise failures.of_response(response.status, said, b"".join(response.parts))
        return response


def encoded(body: Any) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:
        raise AttemptFailed(Failure.BAD_REQUEST, "The request cannot be written as JSON.") from None


def _target(url: URL) -> tuple[URL, str]:
    """The origin, and the part of a request that follows its method."""
    start = f"{url.raw_path_qs} HTTP/1.1\r\nHost: {url.host_port_subcomponent}\r\n"
    if url.user is not None:
        start += f"Authorization: Basic {base64.b64encode(f'{url.user}:{url.password}'.encode()).decode()}\r\n"
    return url.origin(), f"{start}User-Agent: melmastoon\r\nAccept-Encoding: identity\r\n"
