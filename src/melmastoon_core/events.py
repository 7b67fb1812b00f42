"""Facts that other services may react to. Each commits with the change that it reports."""

from collections.abc import Awaitable, Callable

import attrs

from melmastoon_core.json_values import JsonObject


@attrs.frozen
class Event:
    """Delivered at least once, so `id` is the key to drop repeats by. The payload never holds inputs or outputs."""

    id: str
    name: str
    payload: JsonObject


Subscriber = Callable[[Event], Awaitable[None]]


def event_name(subject: str, fact: str) -> str:
    return f"melmastoon.ai_orchestrator.{subject}.{fact}.v1"
