"""What a tenant has used, summed as its records are written."""

from bisect import bisect_left
from datetime import date, datetime, timedelta
from typing import Protocol

import attrs

LATENCY_BOUNDS_MS = (
    *(5, 10, 25, 50, 100, 200, 300, 400, 600, 800, 900, 1200, 1500),
    *(2000, 3000, 4000, 5000, 7500, 10_000, 20_000, 60_000, 600_000, 3_600_000),
)
"""Each latency target of the catalog is a bound, so whether a p95 meets its target is exact."""


def latency_bucket(latency_ms: float) -> int:
    return min(bisect_left(LATENCY_BOUNDS_MS, latency_ms), len(LATENCY_BOUNDS_MS) - 1)


@attrs.frozen
class Counts:
    """A request counts under the model that answered it. Tokens and cost count under the model that used them."""

    requests: int = 0
    failed: int = 0
    held: int = 0
    cache_hits: int = 0
    fallbacks: int = 0
    failed_attempts: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost_usd: float = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(getattr(self, field.name) + getattr(other, field.name) for field in attrs.fields(Counts)))


@attrs.frozen(kw_only=True)
class UsageRow(Counts):
    day: date
    capability_key: str
    model: str


@attrs.frozen(kw_only=True)
class UsageSlice:
    capability_key: str
    model: str
    is_eval: bool
    latency_bucket: int
    counts: Counts


class UsageLog(Protocol):
    async def by_day(self, tenant_id: str, start: datetime, end: datetime) -> list[UsageRow]:
        """Days are UTC's."""

    async def since(
        self, tenant_id: str, start: datetime, period: timedelta
    ) -> tuple[dict[datetime, Counts], list[UsageSlice]]:
        """The same usage twice: by the start of each period, an hour or a UTC day, and by all that is not time."""
