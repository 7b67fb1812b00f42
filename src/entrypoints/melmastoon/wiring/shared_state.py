"""What instances share and can afford to lose. Redis is imported only where it is used."""

from typing import TYPE_CHECKING

from dependency_injector.providers import Singleton

from melmastoon.settings import Settings
from melmastoon.wiring.base import Base
from melmastoon_adapters import keys
from melmastoon_adapters.memory.cache import MemoryCache
from melmastoon_adapters.memory.fanout import MemoryFanout
from melmastoon_adapters.memory.presence import MemoryPresence
from melmastoon_adapters.memory.rate_limit import MemoryRateLimit
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.message_log import CHAT
from melmastoon_core.clock import Clock
from melmastoon_core.inference.cache import Cache
from melmastoon_core.rate_limit import RateLimit

if TYPE_CHECKING:
    from melmastoon_adapters.redis.link import RedisLink


def _redis(settings: Settings, secret: str) -> "RedisLink | None":
    if settings.redis_url is None:
        return None
    from melmastoon_adapters.redis.link import RedisLink

    deployment = keys.derived(secret, f"redis:{settings.database_schema}")[:12]
    return RedisLink(settings.redis_url.get_secret_value(), deployment)


def _cache(redis: "RedisLink | None", clock: Clock) -> Cache:
    if redis is None:
        return MemoryCache(clock)
    from melmastoon_adapters.redis.cache import RedisCache

    return RedisCache(redis, clock)


def _limit(redis: "RedisLink | None", what: str, per_minute: int, clock: Clock) -> RateLimit:
    if redis is None:
        return MemoryRateLimit(what, per_minute, clock)
    from melmastoon_adapters.redis.rate_limit import RedisRateLimit

    return RedisRateLimit(redis, what, per_minute, clock)


def _fanout(redis: "RedisLink | None", database: Database) -> MemoryFanout:
    if redis is None:
        return MemoryFanout()
    from melmastoon_adapters.redis.fanout import RedisFanout

    return RedisFanout(redis, database.signal(CHAT))


def _presence(redis: "RedisLink | None") -> MemoryPresence:
    if redis is None:
        return MemoryPresence()
    from melmastoon_adapters.redis.presence import RedisPresence

    return RedisPresence(redis)


class SharedState(Base):
    redis = Singleton(_redis, Base.settings, Base.secret)
    cache = Singleton(_cache, redis, Base.clock)
    request_limit = Singleton(_limit, redis, "requests", Base.settings.provided.requests_per_minute, Base.clock)
    message_limit = Singleton(_limit, redis, "messages", Base.settings.provided.messages_per_minute, Base.clock)
    fanout = Singleton(_fanout, redis, Base.database)
    presence = Singleton(_presence, redis)


async def start(c: SharedState) -> None:
    if (redis := c.redis()) is None:
        return
    from melmastoon_adapters.redis.fanout import RedisFanout
    from melmastoon_adapters.redis.presence import RedisPresence

    fanout, presence, background = c.fanout(), c.presence(), c.background()
    c.resources().push_async_callback(redis.close)
    c.readiness()["redis"] = redis.is_ready
    if isinstance(fanout, RedisFanout) and isinstance(presence, RedisPresence):
        c.resources().push_async_callback(presence.flush)
        background.keep_running("redis.listen", lambda: redis.listen(presence.renew_now, fanout.arrived))
        background.keep_running("redis.publish", fanout.send_waiting)
        background.keep_running("redis.presence", presence.keep_up)
