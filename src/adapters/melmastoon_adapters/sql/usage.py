from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.inference.provenance import Provenance, Status
from melmastoon_core.inference.usage import UsageRow, latency_bucket

SQL = Queries(__file__)
NANOS_PER_USD = 1_000_000_000
_HOUR_MS = 3_600_000
_COUNTS = ("requests", "failed", "held", "cache_hits", "fallbacks", "failed_attempts", "tokens_in", "tokens_out")


def month_of(when: datetime) -> str:
    return f"{when.year}-{when.month:02}"


def count_usage(transaction: Transaction, records: Sequence[Provenance]) -> None:
    sums: defaultdict[tuple[str, int, str, str, str, int], list[int]] = defaultdict(lambda: [0] * 9)
    for record in records:
        if record.decision is not None:
            continue
        tenant_id, key, purpose = record.tenant_id, record.capability_key, record.purpose
        hour, bucket = int(record.created_at.timestamp()) // 3600 * _HOUR_MS, latency_bucket(record.latency_ms)
        row = sums[tenant_id, hour, key, f"{record.provider}/{record.model}" if record.model else "", purpose, bucket]
        row[0] += 1
        row[1] += record.status is Status.FAILED
        row[2] += record.status is Status.PENDING_REVIEW
        row[3] += record.cache_hit
        row[4] += record.fallback
        for attempt in record.attempts:
            row = sums[tenant_id, hour, key, f"{attempt.provider}/{attempt.model}", purpose, bucket]
            row[5] += attempt.error is not None
            row[6] += attempt.tokens_in
            row[7] += attempt.tokens_out
            row[8] += round(attempt.cost_usd * NANOS_PER_USD)
    spent: defaultdict[tuple[str, str], int] = defaultdict(int)
    for (tenant_id, hour, *_), row in sums.items():
        if row[8]:
            spent[tenant_id, month_of(moment(hour))] += row[8]
    # Sorted, so that two instances lock these rows in the same order.
    transaction.insert(SQL.count, sorted((*key, *row) for key, row in sums.items()))
    transaction.insert(SQL.spend, sorted((*key, cost) for key, cost in spent.items()))


class SqlUsage:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def by_day(self, tenant_id: str, start: datetime, end: datetime) -> list[UsageRow]:
        rows = await self._database.fetch(SQL.by_day, tenant=tenant_id, start=millis(start), end=millis(end))
        return [
            UsageRow(
                day=moment(day).date(),
                capability_key=key,
                model=model,
                **dict(zip(_COUNTS, map(int, counts), strict=True)),
                cost_usd=int(cost) / NANOS_PER_USD,
            )
            for day, key, model, *counts, cost in sorted(map(tuple, rows))
        ]
