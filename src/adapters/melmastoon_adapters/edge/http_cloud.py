"""An edge node's calls to its cloud."""

import asyncio
import gzip
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import httpx
import orjson

from melmastoon_adapters import codec
from melmastoon_core.errors import InvalidInput, MelmastoonError, Problem, TooLarge
from melmastoon_core.inference.models import TextSink
from melmastoon_core.inference.requests import Result
from melmastoon_core.sync.contract import (
    Batch,
    CloudUnreachable,
    Forwarded,
    Handover,
    Inquiry,
    Item,
    Items,
    Manifest,
    News,
    Positions,
)

T = TypeVar("T")

_SYNC_PATIENCE_S = 30.0
_MAX_BODY_BYTES = 25_000_000
_COMPRESS_FROM_BYTES = 4096
# What is written may still lie in buffers, so the wait for an answer allows for a slow line.
_SLOWEST_BYTES_PER_S = 16_000
_MOST_BUFFERED_BYTES = 4_000_000
_REFUSALS = (400, 403, 409, 422, 429)


class HttpCloud:
    def __init__(self, url: str, token: str, patience_s: float) -> None:
        self._url = url
        self._patience_s = patience_s
        self._client = httpx.AsyncClient(
            base_url=f"{url.rstrip('/')}/api/v1/sync/",
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
            trust_env=False,
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def ping(self) -> None:
        async with self._posting("ping", {}, self._patience_s) as response:
            await response.aread()

    async def forward(self, request: Forwarded, on_text: TextSink) -> Result:
        """The cloud sends an empty line while it works, so a slow answer is told from a dead link."""
        last, unread = None, b""
        async with self._posting("forward", request, self._patience_s) as response:
            async for received in response.aiter_bytes():
                *lines, unread = (unread + received).split(b"\n")
                for event in map(orjson.loads, filter(None, lines)):
                    if "delta" in event:
                        on_text(event["delta"])
                    else:
                        last = event
        if last is None:
            raise CloudUnreachable("The cloud's answer broke off.")
        if "error" in last:
            raise _error_of(last["error"])
        return _read(last["result"], Result)

    async def manifest(self, known_digest: str) -> Manifest:
        return _read(await self._call("manifest", {"knownDigest": known_digest}), Manifest)

    async def items(self, names: Sequence[str]) -> Sequence[Item]:
        return _read(await self._call("items", {"names": list(names)}), Items).items

    async def positions(self, key: str, *, caught_up: bool) -> dict[str, int]:
        return _read(await self._call("positions", {"key": key, "caughtUp": caught_up}), Positions).received

    async def push(self, batch: Batch) -> int:
        return _read(await self._call("records", batch), Positions).received[batch.writer]

    async def inquire(self, inquiry: Inquiry) -> News:
        return _read(await self._call("news", inquiry), News)

    async def hand_over(self, handover: Handover) -> None:
        await self._call("handovers", handover)

    async def _call(self, path: str, body: Any) -> Any:
        async with self._posting(path, body, _SYNC_PATIENCE_S) as response:
            return orjson.loads(await response.aread() or b"null")

    @asynccontextmanager
    async def _posting(self, path: str, body: Any, patience_s: float) -> AsyncIterator[httpx.Response]:
        content, headers = orjson.dumps(codec.to_wire(body)), {}
        if len(content) > _MAX_BODY_BYTES:
            # The cloud would hang up in the middle of it, which would pass for a fault of the link.
            raise TooLarge(f"The cloud takes {_MAX_BODY_BYTES // 1_000_000} MB at most.")
        if len(content) >= _COMPRESS_FROM_BYTES:
            content, headers = await asyncio.to_thread(gzip.compress, content, 1), {"Content-Encoding": "gzip"}
        waiting_s = patience_s + min(len(content), _MOST_BUFFERED_BYTES) / _SLOWEST_BYTES_PER_S
        timeout = httpx.Timeout(waiting_s, connect=self._patience_s)
        try:
            async with self._client.stream("POST", path, content=content, headers=headers, timeout=timeout) as response:
                if not response.is_success:
                    raise self._refusal(response.status_code, await response.aread())
                yield response
        except httpx.TimeoutException:
            raise CloudUnreachable(f"The cloud at {self._url} does not answer.") from None
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or "The connection broke"
            raise CloudUnreachable(f"The cloud at {self._url} is out of reach. {cause}.") from None
        except orjson.JSONDecodeError:
            raise CloudUnreachable(f"Something else answers at {self._url}, such as a sign-in page.") from None

    def _refusal(self, status: int, body: bytes) -> MelmastoonError:
        if status == 413:
            return TooLarge("It is too large for the cloud, or for a proxy before it.")
        try:
            error = _error_of(orjson.loads(body)["error"])
        except (ValueError, KeyError, TypeError):
            return CloudUnreachable(f"{self._url} answers with HTTP {status}, and not as the cloud does.")
        if status == 401 or error.code == "MELMASTOON.AUTH.FORBIDDEN":
            return CloudUnreachable(f"The cloud refuses MELMASTOON_CLOUD_TOKEN. {error.detail}")
        if status in _REFUSALS:
            return error
        return CloudUnreachable(f"The cloud at {self._url} answers with HTTP {status}. {error.detail}")


def _read(wire: Any, kind: type[T]) -> T:
    try:
        return codec.from_wire(wire, kind)
    except InvalidInput as error:
        raise CloudUnreachable(f"The cloud's answer cannot be read. Is its version the node's? {error}") from None


def _error_of(wire: dict[str, Any]) -> MelmastoonError:
    """The same error that the cloud raised."""
    kind = next((each for each in _kinds(MelmastoonError) if each.code == wire["code"]), MelmastoonError)
    error = kind.__new__(kind)  # Some kinds are built from other arguments.
    MelmastoonError.__init__(error, wire["detail"], [Problem(**each) for each in wire["errors"]])
    error.code, error.retriable, error.request_id = wire["code"], wire["retriable"], wire["requestId"]
    return error


def _kinds(kind: type[MelmastoonError]) -> Iterator[type[MelmastoonError]]:
    yield kind
    for each in kind.__subclasses__():
        yield from _kinds(each)
