"""The AsyncAPI description of the sockets, the agent's queues and the events, built on the published schemas."""

import functools
from importlib.metadata import version

from melmastoon.settings import Settings
from melmastoon.sockets.server import NAMESPACE
from melmastoon_adapters.chat.wire import schema
from melmastoon_core.json_values import JsonObject

FROM_CLIENT = ("sendMessage", "refreshToken")
TO_CLIENT = ("messageSent", "message", "messageDelta", "messageFailed", "exception", "tokenExpiring", "tokenRefreshed")
_SCHEMA_FORMAT = "application/schema+json;version=draft-07"


@functools.cache
def document() -> JsonObject:
    """With the default names of exchanges and queues: the route is open, and a deployment's own are not public."""
    channels = {
        "socket": {
            "address": NAMESPACE,
            "description": "A Socket.IO namespace, served at /socket.io/. A message's name is the event's.",
            "messages": _references("components/messages", *FROM_CLIENT, *TO_CLIENT),
            "bindings": {"ws": {"query": _payload("handshake")}},
        },
        "requests": _exchange("request", "agentRequest"),
        "responses": _exchange("responses", "agentResponse"),
        "events": {
            "address": "melmastoon.ai_orchestrator.{subject}.{fact}.v1",
            "parameters": {"subject": {"examples": ["inference"]}, "fact": {"examples": ["completed"]}},
            "messages": _references("components/messages", "event"),
            "bindings": _amqp(_default("events_exchange"), "topic"),
        },
    }
    operations = {
        "receiveFromClient": _operation("receive", "socket", *FROM_CLIENT),
        "sendToClient": _operation("send", "socket", *TO_CLIENT),
        "sendRequest": _operation("send", "requests", "agentRequest"),
        "receiveResponse": _operation("receive", "responses", "agentResponse"),
        "sendEvent": _operation("send", "events", "event"),
    }
    names = (*FROM_CLIENT, *TO_CLIENT, "agentRequest", "agentResponse", "event")
    messages = {
        name: {
            "name": name,
            "summary": schema(name)["description"],
            "payload": {"schemaFormat": _SCHEMA_FORMAT, "schema": _payload(name)},
        }
        for name in names
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Melmastoon", "version": version("melmastoon")},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages},
    }


def _payload(name: str) -> JsonObject:
    """AsyncAPI takes draft 7, and these schemas use only what means the same there."""
    return {key: value for key, value in schema(name).items() if key != "$schema"}


def _exchange(side: str, message: str) -> JsonObject:
    return {
        "address": "",
        "description": f"Bound to the queue {_default(side + '_queue')}. RABBITMQ_{side.upper()}_* renames both.",
        "messages": _references("components/messages", message),
        "bindings": _amqp(_default(f"{side}_exchange"), _default(f"{side}_exchange_type")),
    }


def _amqp(exchange: str, kind: str) -> JsonObject:
    return {"amqp": {"is": "routingKey", "exchange": {"name": exchange, "type": kind, "durable": True}}}


def _operation(action: str, channel: str, *messages: str) -> JsonObject:
    references = list(_references(f"channels/{channel}/messages", *messages).values())
    return {"action": action, "channel": {"$ref": f"#/channels/{channel}"}, "messages": references}


def _references(place: str, *names: str) -> JsonObject:
    return {name: {"$ref": f"#/{place}/{name}"} for name in names}


def _default(setting: str) -> str:
    return str(Settings.model_fields[f"rabbitmq_{setting}"].default)
