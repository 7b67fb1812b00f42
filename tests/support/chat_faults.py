"""Customers and an agent at work across two instances, while each server in turn is killed and started again."""

import asyncio
import contextlib
import itertools
import json
import time
from collections import defaultdict

import aiohttp
import aiormq
import jwt
import socketio

from tests.support.chat import NAMESPACE, as_variables, queue_settings
from tests.support.process import ServerProcess
from tests.support.waiting import until

SECRET = "c" * 32
STAFF_SECRET = "s" * 32
_PERSISTENT = 2


def _token(secret, **claims):
    return jwt.encode({**claims, "exp": time.time() + 7200}, secret)


class Customer:
    """Sends again until acknowledged, and resumes by cursor on whichever instance answers, as the docs advise."""

    def __init__(self, number, urls, count):
        self.project = f"p{number}"
        self.token = _token(SECRET, sub=f"c{number}")
        self.urls = itertools.islice(itertools.cycle(urls), number % len(urls), None)
        self.texts = [f"{self.project}:{n}" for n in range(count)]
        self.acknowledged = []
        self.pushes = []

    async def run(self, may_send):
        while len(self.pushes) < len(self.texts) or len(self.acknowledged) < len(self.texts):
            try:
                await self._session(may_send)
            except socketio.exceptions.SocketIOError:
                await asyncio.sleep(0.1)

    async def _session(self, may_send):
        io, news = socketio.AsyncClient(reconnection=False, handle_sigint=False), asyncio.Queue()
        over = False
        io.on("message", lambda data: over or self.pushes.append(data), NAMESPACE)
        for event in ("messageSent", "exception", "disconnect"):
            io.on(event, news.put_nowait, NAMESPACE)
        after = self.pushes[-1]["cursor"] if self.pushes else 0
        auth = {"token": self.token, "projectId": self.project, "after": after}
        try:
            await io.connect(next(self.urls), auth=auth, namespaces=[NAMESPACE], transports=["websocket"])
            while io.connected and len(self.acknowledged) < len(self.texts):
                await until(may_send, 600)
                text = self.texts[len(self.acknowledged)]
                await io.emit("sendMessage", {"content": text, "clientMessageId": text}, NAMESPACE)
                if isinstance(reply := await news.get(), dict) and "messageId" in reply:
                    self.acknowledged.append(reply["messageId"])
                else:
                    await asyncio.sleep(0.1)
            await until(lambda: not io.connected or len(self.pushes) >= len(self.texts), 600)
        finally:
            over = True
            await io.disconnect()
            if io.eio.http:
                await io.eio.http.close()


async def echo_agent(url, settings, requests):
    """Takes a request off the queue only when the broker has confirmed its response."""

    async def session():
        async with aiormq.Connection(url) as connection:
            channel, inbox = await connection.channel(), asyncio.Queue()
            connection.closing.add_done_callback(lambda _: inbox.put_nowait(None))
            await channel.basic_consume(settings["rabbitmq_request_queue"], inbox.put)
            while True:
                batch = [await inbox.get(), *(inbox.get_nowait() for _ in range(inbox.qsize()))]
                if any(message is None for message in batch):
                    return
                await asyncio.gather(*(respond(channel, json.loads(message.body)) for message in batch))
                await channel.basic_ack(batch[-1].delivery.delivery_tag, multiple=True)

    def respond(channel, request):
        content = request.pop("content")
        requests[content.partition(":")[0]].append(content)
        body = json.dumps({**request, "response": content, "phase": content, "isComplete": True, "plan": None})
        properties = aiormq.spec.Basic.Properties(delivery_mode=_PERSISTENT)
        exchange = settings["rabbitmq_responses_exchange"]
        return channel.basic_publish(body.encode(), exchange=exchange, properties=properties)

    while True:
        await asyncio.gather(session(), return_exceptions=True)
        await asyncio.sleep(0.2)


async def run_faults(folder, postgres, redis, rabbitmq, *, customers, each, say=lambda text: None):
    """Asserts that nothing acknowledged is lost, stored twice or out of order. Returns what it counted."""
    settings = queue_settings(rabbitmq) | {
        "database_url": postgres.url,
        "database_schema": f"faults_{time.time_ns()}",
        "redis_url": redis.url,
        "secret_key": "k" * 32,
        "jwt_customer_access_secret": SECRET,
        "jwt_staff_secret": STAFF_SECRET,
        "messages_per_minute": 1_000_000,
    }
    async with contextlib.AsyncExitStack() as stack:
        first, second = [stack.enter_context(ServerProcess(folder, **as_variables(settings))) for _ in range(2)]
        http = await stack.enter_async_context(aiohttp.ClientSession())

        async def call(method, url, token, **options):
            async with http.request(method, url, headers={"Authorization": f"Bearer {token}"}, **options) as response:
                return await response.json()

        async def checks(server):
            return (await call("GET", f"{server.url}/readyz", ""))["checks"]

        async def all_ready():
            return all([*(await checks(first)).values(), *(await checks(second)).values()])

        admin = _token(STAFF_SECRET, sub="ops", tenant_id="acme", roles=["admin"])
        for n in range(customers):
            await call("PUT", f"{first.url}/api/v1/projects/p{n}", admin, json={"customerId": f"c{n}"})
        people = [Customer(n, [first.url, second.url], each) for n in range(customers)]
        requests = defaultdict(list)
        faults = [("the first gateway", first, None), ("RabbitMQ", rabbitmq, "rabbitmq")]
        faults += [
            ("PostgreSQL", postgres, "database"),
            ("Redis", redis, "redis"),
            ("the second gateway", second, None),
        ]
        # Sending is let out a share at a time, so that every fault meets traffic however fast the machine is.
        share, allowed = customers * each / (3 * len(faults) + 1), 0

        def sent():
            return sum(len(person.acknowledged) for person in people)

        async def fail_in_turn():
            nonlocal allowed
            for name, server, check in faults:
                allowed += 3 * share
                await until(lambda limit=allowed - 2 * share: sent() >= limit, 120)
                say(f"{sent():6} acknowledged: kill -9 {name}")
                server.kill()
                if check:

                    async def reported(check=check):
                        return not (await checks(first))[check] and not (await checks(second))[check]

                    await until(reported, 60)
                if check != "database":
                    await until(lambda limit=allowed: sent() >= limit, 120)
                if check != "rabbitmq" and check != "database":
                    await until(lambda: all(len(p.pushes) >= len(p.acknowledged) for p in people), 120)
                await asyncio.to_thread(server.start)
                await until(all_ready, 120)
            allowed = float("inf")

        async with asyncio.TaskGroup() as tasks:
            agent = tasks.create_task(echo_agent(rabbitmq.url, settings, requests))
            await until(all_ready, 60)
            await asyncio.gather(fail_in_turn(), *(person.run(lambda: sent() < allowed) for person in people))
            agent.cancel()

        for person in people:
            stored, base = [], f"{second.url}/api/v1/agents/{person.project}"
            for page in itertools.count(1):
                if not (data := (await call("GET", f"{base}/history?limit=100&page={page}", person.token))["data"]):
                    break
                stored[:0] = reversed(data)
            expected = list(zip(person.acknowledged, person.texts, strict=True))
            assert [(m["messageId"], m["content"]) for m in stored if m["role"] == "USER"] == expected
            assert [(m["replyTo"], m["content"]) for m in stored if m["role"] == "ASSISTANT"] == expected
            assert [(push["messageId"], push["response"]) for push in person.pushes] == expected
            assert list(dict.fromkeys(requests[person.project])) == person.texts
            assert (await call("GET", f"{base}/state", person.token))["status"] == person.texts[-1]
    return {"acknowledged": sent(), "requests delivered again": sum(map(len, requests.values())) - sent()}
