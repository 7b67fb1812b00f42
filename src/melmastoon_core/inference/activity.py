"""How a tenant's requests have fared lately: over time, against each latency target, and model by model."""

import math
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.catalog.store import Catalog
from melmastoon_core.clock import Clock
from melmastoon_core.inference.breaker import Breakers
from melmastoon_core.inference.usage import LATENCY_BOUNDS_MS, Counts, UsageLog


@attrs.frozen(kw_only=True)
class CapabilityActivity:
    key: str
    counts: Counts
    p95_at_most_ms: int | None
    """The bound of the bucket that holds the p95. Evals are left out."""
    target_ms: int | None


@attrs.frozen(kw_only=True)
class ModelActivity:
    name: str
    counts: Counts
    left_alone: bool
    """This instance's circuit breaker for it is open."""


@attrs.frozen(kw_only=True)
class Activity:
    total: Counts
    periods: dict[datetime, Counts]
    capabilities: list[CapabilityActivity]
    models: list[ModelActivity]


@attrs.frozen
class ReportActivity:
    usage_log: UsageLog
    catalog: Catalog
    breakers: Breakers
    clock: Clock

    async def __call__(self, actor: Actor, period: timedelta, periods: int) -> Activity:
        """The last `periods` whole hours or UTC days, the present one included."""
        actor.require(Role.ADMIN)
        now = self.clock.now()
        start = now - timedelta(seconds=now.timestamp() % period.total_seconds()) - period * (periods - 1)
        start = (start + timedelta(seconds=0.5)).replace(microsecond=0)
        over_time, slices = await self.usage_log.since(actor.tenant_id, start, period)
        by_key: defaultdict[str, Counts] = defaultdict(Counts)
        by_model: defaultdict[str, Counts] = defaultdict(Counts)
        latencies: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for each in slices:
            by_key[each.capability_key] += each.counts
            by_model[each.model] += each.counts
            if not each.is_eval:
                latencies[each.capability_key][each.latency_bucket] += each.counts.requests
        targets = {each.key: each.latency_target_ms for each in await self.catalog.capabilities(actor.tenant_id)}
        left_alone = self.breakers.open_models()
        return Activity(
            total=sum(by_key.values(), Counts()),
            periods={at: over_time.get(at, Counts()) for at in (start + period * n for n in range(periods))},
            capabilities=[
                CapabilityActivity(
                    key=key, counts=counts, p95_at_most_ms=p95_bound(latencies[key]), target_ms=targets.get(key)
                )
                for key, counts in sorted(by_key.items())
            ],
            models=[
                ModelActivity(name=name, counts=counts, left_alone=name in left_alone)
                for name, counts in sorted(by_model.items())
                if name
            ],
        )


def p95_bound(buckets: Counter[int]) -> int | None:
    left = math.ceil(buckets.total() * 0.95)
    for bucket in sorted(+buckets):
        if (left := left - buckets[bucket]) <= 0:
            return LATENCY_BOUNDS_MS[bucket]
    return None
