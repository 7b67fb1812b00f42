"""The stored subscription of the review webhook, which outlives the setting that made it."""

import logging
from datetime import datetime, timedelta

from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_core.clock import Clock

log = logging.getLogger(__name__)

REVIEW_WEBHOOK = "review-webhook"
_REMOVED_AFTER_DEADLINE = timedelta(days=7)


async def forget_if_removed(events: SqlEvents, clock: Clock) -> None:
    """This instance's settings cannot tell, since another may post. But that one would have given up days ago."""
    oldest = await events.oldest(REVIEW_WEBHOOK)
    if oldest and clock.now() > datetime.fromisoformat(oldest.payload["deadline"]) + _REMOVED_AFTER_DEADLINE:
        await events.unsubscribe(REVIEW_WEBHOOK)
        log.warning("webhook.forgotten")
