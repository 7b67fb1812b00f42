"""A line between an edge node and its cloud, which a test can cut."""

import asyncio
import contextlib
from urllib.parse import urlsplit


class Line:
    """A TCP proxy on loopback. Use it in `async with`."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._state = "up"
        self._ends = set()
        self._trap = None
        self._tripped = set()
        self.sent = bytearray()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._server.close()

    @property
    def is_up(self):
        return self._state == "up"

    def cut(self):
        self._state = "cut"
        for end in list(self._ends):
            end.transport.abort()

    def go_silent(self):
        """As a pulled cable does: nothing arrives, and nothing says so."""
        self._state = "silent"

    def restore(self):
        self.cut()
        self._state = "up"

    def cut_on_answer_to(self, path, *, saying=b"", after=0):
        """Cut when the cloud answers a call of `path` with these bytes, once `after` such calls have gone through."""
        self._trap = [f"/api/v1/sync/{path} ".encode(), saying, after]

    async def _connect(self, from_node, to_node):
        ends = {to_node}
        self._ends |= ends
        with contextlib.suppress(OSError):
            if self._state != "cut":
                from_cloud, to_cloud = await asyncio.open_connection("127.0.0.1", self._port)
                ends.add(to_cloud)
                self._ends |= ends
                await asyncio.gather(self._up(from_node, to_cloud), self._down(from_cloud, to_node, to_cloud))
        for end in ends:
            end.transport.abort()
        self._ends -= ends

    async def _up(self, from_node, to_cloud):
        while data := await from_node.read(65536):
            if self._trap and self._trap[0] in data:
                self._trap[2] -= 1
                if self._trap[2] < 0:
                    self._tripped.add(to_cloud)
            if self.is_up:
                self.sent += data
                to_cloud.write(data)
        to_cloud.close()

    async def _down(self, from_cloud, to_node, to_cloud):
        while data := await from_cloud.read(65536):
            if self._trap and to_cloud in self._tripped and self._trap[1] in data:
                self._trap = None
                self.cut()
            if self.is_up:
                to_node.write(data)
        to_node.close()
