"""The providers' HTTP client, against servers that write exact bytes."""

import asyncio
import contextlib
import ssl
import subprocess

import pytest
from yarl import URL

from melmastoon_adapters.providers.transport import Transport
from melmastoon_core.inference.models import AttemptFailed, Failure

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


class Server:
    """Writes its replies in turn. After one that ends in None it closes the connection."""

    def __init__(self, replies):
        self.replies = list(replies)
        self.connections = 0
        self.requests = []
        self.asked, self.left = asyncio.Event(), asyncio.Event()

    async def talk(self, reader, writer):
        self.connections += 1
        with contextlib.suppress(asyncio.IncompleteReadError, OSError), contextlib.closing(writer):
            while True:
                self.requests.append(await reader.readuntil(b"\r\n\r\n"))
                self.asked.set()
                reply = self.replies.pop(0)
                writer.writelines(filter(None, reply))
                if None in reply:
                    break
        self.left.set()


@contextlib.asynccontextmanager
async def talking_to(*replies, tls=None):
    server, transport = Server(replies), Transport()
    async with await asyncio.start_server(server.talk, "127.0.0.1", ssl=tls) as listener:
        port = listener.sockets[0].getsockname()[1]
        try:
            yield server, transport, URL(f"{'https' if tls else 'http'}://127.0.0.1:{port}/v1?a=b c")
        finally:
            await transport.close()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -days 2 -subj /CN=provider"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate", folder / "key")
    return folder / "certificate", context


async def test_calls_in_turn_share_a_connection():
    async with talking_to([OK], [OK]) as (server, transport, url):
        assert [await transport.json(url, {}), await transport.json(url, {})] == [{}, {}]
        assert server.connections == 1
        assert server.requests[0].startswith(f"GET /v1?a=b+c HTTP/1.1\r\nHost: 127.0.0.1:{url.port}\r\n".encode())


@pytest.mark.parametrize(
    "reply",
    [
        [b"HTTP/1.0 200 OK\r\n\r\n[1]", None],
        [b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 3\r\n\r\n[1]", None],
        [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n1\r\n]\r\n0\r\n\r\n"],
        [b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n[1]"],
    ],
)
async def test_each_way_to_end_a_body_is_read_and_the_next_call_works(reply):
    async with talking_to(reply, [OK]) as (_, transport, url):
        assert [await transport.json(url, {}), await transport.json(url, {})] == [[1], {}]


@pytest.mark.parametrize("reply", [[None], [b"SSH-2.0\r\n"], [b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n12", None]])
async def test_a_cut_or_foreign_response_is_a_failure_to_retry(reply):
    async with talking_to(reply, [OK]) as (_, transport, url):
        with pytest.raises(AttemptFailed) as failed:
            await transport.json(url, {})
        assert (failed.value.failure, failed.value.retry) == (Failure.CONNECTION, True)
        assert await transport.json(url, {}) == {}


async def test_a_cancelled_call_closes_its_connection_so_that_no_later_call_gets_its_answer():
    async with talking_to([], [OK]) as (server, transport, url):
        call = asyncio.create_task(transport.json(url, {}))
        await server.asked.wait()
        call.cancel()
        await server.left.wait()
        assert await transport.json(url, {}) == {}
        assert server.connections == 2


@pytest.mark.parametrize("key", ["a\r\nX-Other: b", "a\n", "é"])
async def test_a_key_cannot_add_a_header(key):
    async with talking_to() as (server, transport, url):
        with pytest.raises(AttemptFailed, match="no header can"):
            await transport.json(url, {"Authorization": key})
        assert server.connections == 0


async def test_tls_works_with_a_trusted_certificate(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    async with talking_to([OK], [OK], tls=certificate[1]) as (server, transport, url):
        assert [await transport.json(url, {}), await transport.json(url, {})] == [{}, {}]
        assert server.connections == 1


@pytest.mark.parametrize("fault", ["unknown issuer", "other name"])
async def test_no_key_is_sent_to_a_server_that_cannot_prove_its_name(certificate, monkeypatch, fault):
    async with talking_to([OK], tls=certificate[1]) as (server, transport, url):
        if fault == "other name":
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
            url = url.with_host("localhost")
        with pytest.raises(AttemptFailed, match="SSLCertVerificationError"):
            await transport.json(url, {"Authorization": "key"})
        assert server.requests == []
