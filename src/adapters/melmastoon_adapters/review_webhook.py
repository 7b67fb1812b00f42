"""Posts review events to the operator's URL, signed as Standard Webhooks describes."""

import base64
import hmac
import logging
from datetime import datetime, timedelta

import aiohttp
import orjson

from melmastoon_core.clock import Clock
from melmastoon_core.errors import Unavailable
from melmastoon_core.events import Event

log = logging.getLogger(__name__)

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_GIVE_UP_AFTER_DEADLINE = timedelta(days=1)


class ReviewWebhook:
    def __init__(self, url: str, secret: str, clock: Clock) -> None:
        self._url = url
        self._key = secret.encode()
        self._clock = clock
        self._session = aiohttp.ClientSession(timeout=_TIMEOUT)

    async def deliver(self, events: list[Event]) -> None:
        for event in events:
            if fault := await self._post(event):
                # A receiver that is gone for good must not make the backlog grow for ever.
                if self._clock.now() < datetime.fromisoformat(event.payload["deadline"]) + _GIVE_UP_AFTER_DEADLINE:
                    raise Unavailable(f"The review webhook {fault}.")
                log.warning("webhook.dropped", extra={"event_id": event.id, "reason": fault})

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, event: Event) -> str | None:
        """What went wrong, without the URL, which may hold a token."""
        body = orjson.dumps({"type": event.name, "data": event.payload})
        timestamp = str(int(self._clock.now().timestamp()))
        signature = hmac.digest(self._key, f"{event.id}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            async with self._session.post(self._url, data=body, headers=headers, allow_redirects=False) as response:
                return None if 200 <= response.status < 300 else f"answered {response.status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            return f"cannot be reached ({type(error).__name__})"
