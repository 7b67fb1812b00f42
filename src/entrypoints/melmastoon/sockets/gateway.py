"""The namespace `/agent-chat`."""

import asyncio
from typing import Any

import attrs
import socketio
from aiohttp import web

from melmastoon.container import Container
from melmastoon_core.chat.values import Push, Question, Thread, answer_push
from melmastoon_core.errors import InvalidInput, MelmastoonError

NAMESPACE = "/agent-chat"


@attrs.define
class _Client:
    thread: Thread
    pushes: asyncio.Queue[Push]
    pushing: asyncio.Task[None]


def attach_gateway(app: web.Application, container: Container) -> None:
    server = socketio.AsyncServer(
        async_mode="aiohttp", always_connect=True, async_handlers=False, cors_allowed_origins="*"
    )
    server.attach(app)
    clients: dict[str, _Client] = {}

    async def refuse(sid: str, error: MelmastoonError) -> None:
        await server.emit(
            "exception", {"status": "error", "code": error.code, "message": str(error)}, sid, namespace=NAMESPACE
        )

    async def push_all(sid: str, thread: Thread, pushes: asyncio.Queue[Push], after: int | None) -> None:
        stop = container.fanout().listen(thread.project_id, pushes.put_nowait)

        async def send(push: Push) -> None:
            cursor = {} if after is None or push.cursor is None else {"cursor": push.cursor}
            await server.emit(push.event, {**push.data, **cursor}, sid, namespace=NAMESPACE)

        try:
            while after is not None and (missed := await container.conversations().answers_after(thread, after, 100)):
                for message in missed:
                    after = message.message_id
                    await send(answer_push(message.reply_to, message.content, message.metadata or {}, after))
            while push := await pushes.get():
                if after is None or push.cursor is None or push.cursor > after:
                    await send(push)
        finally:
            stop()

    async def connect(sid: str, environ: dict[str, Any], auth: Any) -> None:
        given = {**environ["aiohttp.request"].query, **(auth if isinstance(auth, dict) else {})}
        try:
            customer = container.tokens().customer(str(given.get("token")))
            thread = await container.open_thread()(customer.id, given.get("projectId", ""))
        except MelmastoonError as error:
            await refuse(sid, error)
            await server.disconnect(sid, NAMESPACE)
            return
        pushes: asyncio.Queue[Push] = asyncio.Queue()
        after = int(given["after"]) if "after" in given else None
        clients[sid] = _Client(thread, pushes, asyncio.create_task(push_all(sid, thread, pushes, after)))

    async def disconnect(sid: str, reason: str) -> None:
        if client := clients.pop(sid, None):
            client.pushing.cancel()

    async def send_message(sid: str, payload: Any = None) -> dict[str, int] | None:
        try:
            if not isinstance(payload, dict) or not isinstance(payload.get("content"), str):
                raise InvalidInput.at("content", "must be a string")
            question = Question(payload["content"], payload.get("clientMessageId"))
            sent = {"messageId": await container.send_message()(clients[sid].thread, question)}
        except MelmastoonError as error:
            await refuse(sid, error)
            return None
        await server.emit("messageSent", sent, sid, namespace=NAMESPACE)
        return sent

    for event, handler in {"connect": connect, "disconnect": disconnect, "sendMessage": send_message}.items():
        server.on(event, handler, NAMESPACE)
