import time
from collections.abc import Callable
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from melmastoon_core.errors import Misconfigured, Unavailable

_TIMEOUT_S = 2
_REST_S = 1
_CONNECTIONS = 16
_FAULTS = (RedisError, OSError)


class RedisLink:
    def __init__(self, url: str, namespace: str) -> None:
        self.prefix = f"melmastoon:{namespace}:"
        """Of our keys and our channel, so that deployments can share a server."""
        try:
            self._pool = BlockingConnectionPool.from_url(
                url,
                max_connections=_CONNECTIONS,
                timeout=_TIMEOUT_S,
                socket_timeout=_TIMEOUT_S,
                socket_connect_timeout=_TIMEOUT_S,
                # Once, for a pooled connection that a restart has closed.
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError as error:
            raise Misconfigured(f"REDIS_URL cannot be used: {error}") from None
        self._client: Any = Redis(connection_pool=self._pool)
        self._resting_until = 0.0
        self._subscribed = False

    async def close(self) -> None:
        await self._pool.disconnect()

    async def is_ready(self) -> bool:
        try:
            return self._subscribed and bool(await self.call("PING"))
        except Unavailable:
            return False

    async def call(self, *command: Any) -> Any:
        """Raises Unavailable. For a moment after that it does so at once, so that nobody queues for a dead server."""
        if time.monotonic() < self._resting_until:
            raise Unavailable("Redis is out of reach.")
        try:
            return await self._client.execute_command(*command)
        except _FAULTS as error:
            self._resting_until = time.monotonic() + _REST_S
            raise Unavailable(f"Redis cannot be used now: {error}") from error

    async def listen(self, subscribed: Callable[[], None], receive: Callable[[bytes], None]) -> None:
        """Follow the deployment's channel until the link drops or falls silent, and then raise Unavailable."""
        try:
            async with self._client.pubsub() as channel:
                await channel.subscribe(f"{self.prefix}chat")
                pinged = False
                while True:
                    message = await channel.get_message(timeout=_TIMEOUT_S)
                    if message is None and pinged:
                        raise TimeoutError("it does not answer")
                    if pinged := message is None:
                        await channel.ping()
                    elif message["type"] == "message":
                        receive(message["data"])
                    elif message["type"] == "subscribe":
                        self._subscribed, self._resting_until = True, 0.0
                        subscribed()
        except _FAULTS as error:
            raise Unavailable(f"Redis cannot be used now: {error}") from error
        finally:
            self._subscribed = False
