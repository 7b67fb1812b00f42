"""A real Socket.IO client that records what it is sent, and an agent played by hand on a real broker."""

import asyncio
import contextlib
import json
import secrets
from collections import defaultdict

import aiormq
import jsonschema
import socketio

from melmastoon_adapters.chat.wire import schema
from melmastoon_core.chat.values import AgentResponse
from tests.support.waiting import until

NAMESPACE = "/agent-chat"


class ChatClient:
    def __init__(self):
        self.io = socketio.AsyncClient(reconnection=False, handle_sigint=False)
        self.seen = defaultdict(list)
        self.io.on("*", lambda event, data=None: self.seen[event].append(data), NAMESPACE)
        self.io.on("disconnect", self.seen["disconnect"].append, NAMESPACE)

    async def send(self, content, **fields):
        return (await self.io.call("sendMessage", {"content": content, **fields}, NAMESPACE, 60))["messageId"]

    async def emit(self, event, data):
        await self.io.emit(event, data, NAMESPACE)

    async def got(self, event, count=1):
        """Waits for that many, and holds each to its published schema."""
        await until(lambda: len(self.seen[event]) >= count)
        if event != "disconnect":
            validator = jsonschema.Draft202012Validator(schema(event))
            for data in self.seen[event]:
                validator.validate(data)
        return self.seen[event]

    async def texts(self, count):
        return [each["response"] for each in await self.got("message", count)]

    async def admitted(self):
        """Events wait for the handshake, so the refusal of an empty one shows that it is over."""
        await self.emit("sendMessage", {})
        await self.got("exception")
        assert "content" in self.seen["exception"].pop()["message"]


@contextlib.asynccontextmanager
async def chat_client(url, token, project="p1", transport="websocket", admitted=True, **auth):
    client = ChatClient()
    try:
        auth = {"token": token, "projectId": project, **auth}
        await client.io.connect(url, auth=auth, namespaces=[NAMESPACE], transports=[transport], wait=False)
        if admitted:
            await until(lambda: NAMESPACE in client.io.namespaces)
            await client.admitted()
        yield client
    finally:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(client.io.disconnect(), 2)
        if client.io.eio.http:
            await client.io.eio.http.close()


def answer(thread_id, message_id, text="Yes", phase="planning", **fields):
    fields = {"is_complete": False, "plan": None, **fields}
    return AgentResponse(message_id=message_id, thread_id=thread_id, response=text, phase=phase, **fields)


def queue_settings(rabbitmq):
    """Exchanges and queues that no other test has."""
    name = secrets.token_hex(4)
    parts = ("request_exchange", "request_queue", "responses_exchange", "responses_queue", "events_exchange")
    names = {f"rabbitmq_{part}": f"{name}.{part}" for part in parts}
    return {"rabbitmq_host": "127.0.0.1", "rabbitmq_port": rabbitmq.port, **names}


def as_variables(settings):
    return {f"MELMASTOON_{name.upper()}": value for name, value in settings.items()}


class ExternalAgent:
    def __init__(self, channel, settings):
        self.channel = channel
        self.settings = settings

    async def take(self, queue=None, *, ack=True):
        queue = queue or self.settings["rabbitmq_request_queue"]

        async def get():
            message = await self.channel.basic_get(queue, no_ack=ack)
            return message if message.delivery.name == "Basic.GetOk" else None

        return await until(get)

    async def request(self):
        request = json.loads((await self.take()).body)
        jsonschema.validate(request, schema("agentRequest"))
        return request

    async def respond(self, request, text="Yes", **fields):
        ids = {"messageId": request["messageId"], "threadId": request["threadId"]}
        body = {**ids, "response": text, "phase": "planning", "isComplete": False, "plan": None, **fields}
        await self.publish(json.dumps(body).encode())

    async def publish(self, body):
        await self.channel.basic_publish(body, exchange=self.settings["rabbitmq_responses_exchange"])


@contextlib.asynccontextmanager
async def external_agent(rabbitmq, settings):
    """Once the gateway has declared its queues."""
    async with aiormq.Connection(rabbitmq.url) as connection:

        async def declared():
            with contextlib.suppress(aiormq.ChannelNotFoundEntity):
                channel = await connection.channel(next(numbers))
                await channel.queue_declare(f"{settings['rabbitmq_request_queue']}.melmastoon-expired", passive=True)
                return channel

        numbers = iter(range(1, 2000))
        yield ExternalAgent(await until(declared), settings)
