from melmastoon.api.area import Area
from melmastoon_core.events import Event, Subscriber


class Events(Area):
    async def subscribe(self, name: str, subscriber: Subscriber, *, prefix: str = "") -> None:
        """Call `subscriber` with each event from now on whose name starts with `prefix`, at least once.

        The subscription is stored under `name`, so events wait while this process is down. If several processes use
        one name, one of them gets the events. When `subscriber` raises, it gets that event again after a pause.
        """
        delivered: set[str] = set()

        async def deliver(events: list[Event]) -> None:
            for event in events:
                if event.id not in delivered:
                    await subscriber(event)
                    delivered.add(event.id)
            delivered.clear()

        await self.container.events().subscribe(name, deliver, prefix=prefix)

    async def unsubscribe(self, name: str) -> None:
        """End the subscription in every process, and drop the events that wait for it."""
        await self.container.events().unsubscribe(name)
