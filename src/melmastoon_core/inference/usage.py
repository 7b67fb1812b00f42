"""What a tenant has used, summed as its records are written."""

from bisect import bisect_left
from datetime import date, datetime
from typing import Protocol

import attrs

LATENCY_BOUNDS_MS = (
    *(5, 10, 25, 50, 100, 200, 300, 400, 600, 800, 900, 1200, 1500),
    *(2000, 3000, 4000, 5000, 7500, 10_000, 20_000, 60_000, 600_000, 3_600_000),
)
"""Each latency target of the catalog is a bound, so whether a p95 meets its target is exact."""


def latency_bucket(latency_ms: float) -> int:
    return min(bisect_left(LATENCY_BOUNDS_MS, latency_ms), len(LATENCY_BOUNDS_MS) - 1)


@attrs.frozen(kw_only=True)
class UsageRow:
    """A request counts under the model that answered it. Tokens and cost count under the model that used them."""

    day: date
    capability_key: str
    model: str
    requests: int
    failed: int
    held: int
    cache_hits: int
    fallbacks: int
    failed_attempts: int
    tokens_in: int
    tokens_out: int
    cost_usd: float


class UsageLog(Protocol):
    async def by_day(self, tenant_id: str, start: datetime, end: datetime) -> list[UsageRow]:
        """Days are UTC's."""
