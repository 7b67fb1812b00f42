"""An external agent, which needs nothing of Melmastoon's but the two queue messages.

Start the gateway with RABBITMQ_HOST set, so that it declares the queues. Then: `python rabbitmq_agent.py AMQP_URL`.
"""

import asyncio
import json
import sys

import aiormq
from aiormq.abc import DeliveredMessage


def answer(question: str) -> str:
    return "Breakfast is from 7 to 10." if "breakfast" in question.lower() else "The front desk will get back to you."


async def serve(url: str, requests: str = "ai.requests.queue", responses: str = "ai.responses") -> None:
    async with aiormq.Connection(url) as connection:
        channel = await connection.channel()
        inbox: asyncio.Queue[DeliveredMessage] = asyncio.Queue()
        await channel.basic_qos(prefetch_count=10)
        await channel.basic_consume(requests, inbox.put)
        while True:
            delivery = await inbox.get()
            request = json.loads(delivery.body)
            response = {
                "messageId": request["messageId"],
                "threadId": request["threadId"],
                "response": answer(request["content"]),
                "phase": "answered",
                "isComplete": True,
                "plan": None,
            }
            durable = aiormq.spec.Basic.Properties(delivery_mode=2, content_type="application/json")
            await channel.basic_publish(json.dumps(response).encode(), exchange=responses, properties=durable)
            # Only now: after a crash the request comes again, and the gateway drops a response that it has seen.
            await channel.basic_ack(delivery.delivery_tag or 0)


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
