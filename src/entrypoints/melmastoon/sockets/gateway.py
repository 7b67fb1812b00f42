"""The namespace `/agent-chat`."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

from melmastoon.container import Container
from melmastoon.sockets.client import Client, refuse
from melmastoon.sockets.server import NAMESPACE, SocketServer, ack_packet
from melmastoon.sockets.transport import MAX_PACKET_BYTES, Socket
from melmastoon.wiring.chat import start_following
from melmastoon_adapters.codec import iso
from melmastoon_core.chat.values import Question
from melmastoon_core.errors import (
    Forbidden,
    InvalidInput,
    MelmastoonError,
    TokenExpired,
    TooLarge,
    Unauthenticated,
    Unavailable,
)

EventHandler = Callable[[Client, Any], Awaitable[Any]]

TOKEN_WARNING_S = 60
_DRAIN_S = 5
_DRAIN_CHECK_S = 0.01
_MAX_UNCOMMITTED = 2_000_000
_WEIGHT_OF_A_MESSAGE = 10_000
_CURSOR = re.compile(r"[0-9]{1,18}")


class Gateway:
    def __init__(self, container: Container) -> None:
        # The libraries log whole packets below this level, and packets hold tokens and guests' words.
        library_log = logging.getLogger("melmastoon.sockets.library")
        library_log.setLevel(logging.WARNING)
        self.server = SocketServer(library_log)
        self.clients: dict[str, Client] = {}
        """By the id of the transport."""
        self._container = container
        self._send_message = container.send_message()
        self._stopping = False
        self._tasks: set[asyncio.Task[None]] = set()
        self.server.on("connect", self._connect, NAMESPACE)
        self.server.on("disconnect", self._disconnect, NAMESPACE)
        self.server.direct["sendMessage"] = self._send
        self.server.direct["refreshToken"] = self._refresh_token
        self.server.eio.is_admitted = self._has_joined
        self.server.eio.too_large = lambda socket: refuse(
            socket, TooLarge(f"A packet may be {MAX_PACKET_BYTES:,} bytes at most.")
        )

    def on(self, event: str, handler: EventHandler) -> None:
        """Add an event of your own, for admitted clients only.

        What the handler returns goes to the ack callback, and a MelmastoonError becomes an `exception`.
        """
        if event in self.server.direct or event in self.server.reserved_events:
            raise ValueError(f"The event {event} has a handler already.")

        async def handle(eio_sid: str, payload: Any, ack_id: int | None) -> None:
            if client := self._admitted(eio_sid):
                try:
                    answer = await handler(client, payload)
                    if ack_id is not None:
                        client.socket.write(ack_packet(ack_id, answer))
                except Exception as error:
                    refuse(client.socket, error)

        self.server.direct[event] = handle

    async def drain(self, _: web.Application) -> None:
        """Acknowledge and pass on what was accepted. Then close the transports, after which clients reconnect."""
        self._stopping = True
        log = self._container.message_log()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_S):
                while log.owes_requests or any(c.uncommitted or c.socket.backlog for c in self.clients.values()):
                    await asyncio.sleep(_DRAIN_CHECK_S)
        await self.server.eio.close_all()

    async def _connect(self, sid: str, environ: dict[str, Any], auth: Any) -> None:
        eio_sid = self.server.manager.eio_sid_from_sid(sid, NAMESPACE)
        socket = self.server.eio.sockets[eio_sid]
        try:
            await self._admit(sid, socket, {**environ["aiohttp.request"].query, **_fields(auth)})
        except Exception as error:
            refuse(socket, error)
            if isinstance(error, MelmastoonError) and not error.retriable:
                await self.server.disconnect(sid, NAMESPACE)
            else:
                # The fault is ours, and a client tries again only after the loss of its transport.
                self.server.eio.close_soon(socket)

    async def _admit(self, sid: str, socket: Socket, given: dict[str, Any]) -> None:
        c = self._container
        customer, after = c.tokens().customer(_token(given)), _cursor(given.get("after"))
        thread = await c.open_thread()(customer.id, given.get("projectId", ""))
        client = Client(sid, socket, customer, thread, wants_cursors=after is not None)
        client.listener = await c.feed().listen(thread, client.push, after)
        if not self.server.manager.is_connected(sid, NAMESPACE):
            c.feed().leave(client.listener)
            return
        self.clients[socket.sid] = client
        self.server.manager.basic_enter_room(sid, NAMESPACE, f"project:{thread.project_id}")
        c.presence().arrive(thread.project_id, sid)
        self._watch_token(client)
        if after is not None:
            client.replay = asyncio.create_task(c.feed().replay(client.listener, socket.room))

    async def _disconnect(self, sid: str, reason: str) -> None:
        if client := self.clients.pop(self.server.manager.eio_sid_from_sid(sid, NAMESPACE), None):
            self._container.presence().leave(client.thread.project_id, sid)
            if client.listener:
                self._container.feed().leave(client.listener)
            for pending in (client.replay, client.token_timer):
                if pending:
                    pending.cancel()

    async def _send(self, eio_sid: str, payload: Any, ack_id: int | None) -> None:
        if (client := self._admitted(eio_sid)) is None:
            return
        try:
            if self._stopping:
                raise Unavailable("This server is stopping. Send the message again once you have reconnected.")
            question = _question(payload)
            stored = asyncio.ensure_future(await self._send_message.begin(client.thread, question))
        except Exception as error:
            refuse(client.socket, error, payload)
            return
        weight = len(question.content) + _WEIGHT_OF_A_MESSAGE

        def committed(_: object) -> None:
            client.uncommitted -= weight
            if error := stored.exception():
                refuse(client.socket, error, payload)
            else:
                client.confirm("messageSent", {"messageId": stored.result()}, ack_id)

        client.uncommitted += weight
        stored.add_done_callback(committed)
        if client.uncommitted > _MAX_UNCOMMITTED:
            await asyncio.wait([stored])  # Reading no further makes a flood wait in the sender's own buffers.

    async def _refresh_token(self, eio_sid: str, payload: Any, ack_id: int | None) -> None:
        if (client := self._admitted(eio_sid)) is None:
            return
        try:
            customer = self._container.tokens().customer(_token(_fields(payload)))
            if customer.id != client.customer.id:
                raise Forbidden("That token is another customer's.")
            await self._container.open_thread()(customer.id, client.thread.project_id)
        except Exception as error:
            refuse(client.socket, error)
            return
        if self.clients.get(eio_sid) is client:
            client.customer = customer
            client.confirm("tokenRefreshed", {"expiresAt": iso(customer.token_expires_at)}, ack_id)
            self._watch_token(client)

    def _watch_token(self, client: Client) -> None:
        loop, expires_at = asyncio.get_running_loop(), client.customer.token_expires_at
        left_s = (expires_at - self._container.clock().now()).total_seconds()
        if client.token_timer:
            client.token_timer.cancel()
        if left_s > TOKEN_WARNING_S + 1:
            client.token_timer = loop.call_later(left_s - TOKEN_WARNING_S, self._watch_token, client)
        else:
            client.emit("tokenExpiring", {"expiresAt": iso(expires_at)})
            client.token_timer = loop.call_later(max(left_s, 0), self._expire, client)

    def _expire(self, client: Client) -> None:
        refuse(client.socket, TokenExpired("The token has expired. Connect again with a fresh one."))
        task = asyncio.create_task(self.server.disconnect(client.sid, NAMESPACE))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _admitted(self, eio_sid: str) -> Client | None:
        client = self.clients.get(eio_sid)
        if client is None and (socket := self.server.eio.sockets.get(eio_sid)):
            refuse(socket, Unauthenticated("This socket has not been admitted."))
        return client

    def _has_joined(self, socket: Socket) -> bool:
        rooms = self.server.manager
        return any(rooms.sid_from_eio_sid(socket.sid, namespace) for namespace in rooms.get_namespaces())


GATEWAY = web.AppKey("melmastoon.gateway", Gateway)


def attach_gateway(app: web.Application, container: Container) -> Gateway:
    """Serve Socket.IO at `/socket.io/`. The gateway is also kept as `app[GATEWAY]`."""
    gateway = app[GATEWAY] = Gateway(container)
    gateway.server.attach(app)

    async def follow(_: web.Application) -> None:
        start_following(container)

    app.on_startup.append(follow)
    app.on_shutdown.append(gateway.drain)
    return gateway


def _fields(payload: Any) -> dict[str, Any]:
    return {name: value for name, value in payload.items() if value is not None} if isinstance(payload, dict) else {}


def _token(given: dict[str, Any]) -> str:
    token = given.get("token")
    if not (isinstance(token, str) and token and token.isascii()):
        raise Unauthenticated("Give the customer's token as `token`.")
    return token


def _cursor(after: Any) -> int | None:
    if after is not None and not _CURSOR.fullmatch(str(after)):
        raise InvalidInput.at("after", "must be the cursor of a message, or 0 for the start")
    return None if after is None else int(after)


def _question(payload: Any) -> Question:
    if not isinstance(payload, dict) or not isinstance(content := payload.get("content"), str):
        raise InvalidInput.at("content", "must be a string")
    return Question(content, payload.get("clientMessageId"))
