import asyncio
import operator
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.inference.provenance import Provenance, Purpose, Status
from melmastoon_core.inference.usage import Counts, UsageRow, UsageSlice, latency_bucket

SQL = Queries(__file__)
NANOS_PER_USD = 1_000_000_000
_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS

Sums = dict[tuple[str, int, str, str, str, int], list[int]]
"""By tenant, hour, capability, model, purpose and latency bucket, the counts."""


def month_of(when: datetime) -> str:
    return f"{when.year}-{when.month:02}"


def count_usage(transaction: Transaction, records: Sequence[Provenance]) -> Sums:
    sums: Sums = defaultdict(lambda: [0] * 9)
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
    rows: dict[tuple[Any, ...], list[int]] = {}
    for (tenant_id, hour, *kind), row in sums.items():
        rows[tenant_id, _HOUR_MS, hour, *kind] = row
        day = (tenant_id, _DAY_MS, hour - hour % _DAY_MS, *kind)
        rows[day] = list(map(operator.add, rows[day], row)) if day in rows else row
        if row[8]:
            spent[tenant_id, month_of(moment(hour))] += row[8]
    # Sorted, so that two instances lock these rows in the same order.
    transaction.insert(SQL.count, sorted((*key, *row) for key, row in rows.items()))
    transaction.insert(SQL.spend, sorted((*key, cost) for key, cost in spent.items()))
    return sums


class SqlUsage:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def by_day(self, tenant_id: str, start: datetime, end: datetime) -> list[UsageRow]:
        rows = await self._database.fetch(
            SQL.by_day, tenant=tenant_id, period=_DAY_MS, start=millis(start), end=millis(end)
        )
        return [
            UsageRow(*_counts(sums), day=moment(day).date(), capability_key=key, model=model)
            for day, key, model, *sums in sorted(map(tuple, rows))
        ]

    async def since(
        self, tenant_id: str, start: datetime, period: timedelta
    ) -> tuple[dict[datetime, Counts], list[UsageSlice]]:
        where = {"tenant": tenant_id, "start": millis(start), "period": period // timedelta(milliseconds=1)}
        periods, slices = await asyncio.gather(
            self._database.fetch(SQL.by_period, **where), self._database.fetch(SQL.slices, **where)
        )
        return {moment(starts_at): Counts(*_counts(sums)) for starts_at, *sums in periods}, [
            UsageSlice(
                capability_key=key,
                model=model,
                is_eval=purpose == Purpose.EVAL,
                latency_bucket=bucket,
                counts=Counts(*_counts(sums)),
            )
            for key, model, purpose, bucket, *sums in slices
        ]


def _counts(sums: Sequence[Any]) -> list[Any]:
    return [*map(int, sums[:-1]), int(sums[-1]) / NANOS_PER_USD]
