"""What instances share and can afford to lose."""

from dependency_injector.providers import Singleton

from melmastoon.wiring.base import Base
from melmastoon_adapters.memory.cache import MemoryCache
from melmastoon_adapters.memory.fanout import MemoryFanout
from melmastoon_adapters.memory.rate_limit import MemoryRateLimit


class SharedState(Base):
    cache = Singleton(MemoryCache, Base.clock)
    request_limit = Singleton(MemoryRateLimit, "requests", Base.settings.provided.requests_per_minute, Base.clock)
    message_limit = Singleton(MemoryRateLimit, "messages", Base.settings.provided.messages_per_minute, Base.clock)
    fanout = Singleton(MemoryFanout)
