from collections import Counter, defaultdict
from collections.abc import Sequence

import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.queries import Queries, moment
from melmastoon_adapters.sql.usage import NANOS_PER_USD
from melmastoon_core.catalog.steps import LOCAL
from melmastoon_core.inference.models import Failure
from melmastoon_core.inference.provenance import Provenance, Status
from melmastoon_core.inference.usage import latency_bucket
from melmastoon_core.prompts.ab_reports import ArmCounts
from melmastoon_core.prompts.ab_test import AbArm, AbTest

SQL = Queries(__file__)
_SUMS = ("requests", "asked", "valid", "failed", "approved", "edited", "rejected", "latency_us", "cost")
_ANSWERED = (None, Failure.INVALID_OUTPUT, Failure.TRUNCATED, Failure.REFUSED)


def count_arms(transaction: Transaction, records: Sequence[Provenance]) -> None:
    sums: defaultdict[tuple[str, str, int], Counter[str]] = defaultdict(Counter)
    for record in records:
        if record.arm is None:
            continue
        row = sums[record.arm, record.tenant_id, latency_bucket(record.latency_ms)]
        if decision := record.decision:
            # An expiry, or a task that a person filled in, says nothing about the arm.
            if decision.by is not None and record.model is not None:
                row.update([decision.outcome, *(["edited"] if decision.edited else [])])
            continue
        answers = [each.error for each in record.attempts if each.provider != LOCAL and each.error in _ANSWERED]
        row["requests"] += 1
        row["asked"] += bool(answers)
        row["valid"] += answers[:1] == [None]
        row["failed"] += record.status is Status.FAILED
        row["latency_us"] += round(record.latency_ms * 1000)
        row["cost"] += round(record.cost_usd * NANOS_PER_USD)
    transaction.insert(SQL.count, sorted((*key, *(row[name] for name in _SUMS)) for key, row in sums.items()))


@attrs.frozen
class SqlAbTests:
    database: Database

    async def latest(self, tenant_id: str, prompt_id: str) -> list[AbTest]:
        return [
            AbTest(
                id=row["id"],
                tenant_id=tenant_id,
                prompt_id=prompt_id,
                arms=codec.load(row["arms"], tuple[AbArm, ...]),
                approved_by=row["approved_by"],
                started_at=moment(row["started_at"]),
                ended_at=row["ended_at"] and moment(row["ended_at"]),
            )
            for row in await self.database.fetch(SQL.latest, tenant=tenant_id, prompt=prompt_id)
        ]

    async def counts(self, tenant_id: str, arm: AbArm) -> ArmCounts:
        counts = ArmCounts(Counter(), Counter())
        for row in await self.database.fetch(SQL.counts, arm=arm.name, tenant=tenant_id):
            counts.sums.update({name: row[name] for name in _SUMS})
            counts.latency_buckets[row["latency_bucket"]] += row["requests"]
        return counts
