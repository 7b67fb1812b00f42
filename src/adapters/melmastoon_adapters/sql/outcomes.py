import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_adapters.sql.provenance_log import ProvenanceLog
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_adapters.sql.reviews import SqlReviews
from melmastoon_core.inference.ports import Outcome
from melmastoon_core.inference.provenance import Provenance, Status, require_provenance
from melmastoon_core.inference.requests import Result
from melmastoon_core.json_values import JsonObject
from melmastoon_core.knowledge.values import Passage

SQL = Queries(__file__)


class SqlOutcomes:
    def __init__(self, database: Database, commits: GroupCommit, log: ProvenanceLog, reviews: SqlReviews) -> None:
        self._database = database
        self._commits = commits
        self._log = log
        self._reviews = reviews

    async def record(self, outcome: Outcome) -> None:
        require_provenance(outcome)
        await self._commits.submit(self._write, outcome)

    async def result(self, tenant_id: str, request_id: str) -> Result | None:
        row = await self._database.fetch_one(SQL.result, tenant=tenant_id, id=request_id)
        if row is None:
            return None
        status, provenance = Status(row["status"]), codec.load(row["record"], Provenance)
        released = status is Status.COMPLETED
        return Result(
            request_id=request_id,
            status=status,
            provenance=provenance,
            output=orjson.loads(row["output"]) if released else None,
            citations=codec.load(row["citations"], tuple[Passage, ...]) if released and row["citations"] else (),
            review_id=provenance.review_id,
        )

    async def provenance(self, tenant_id: str, provenance_id: str) -> Provenance | None:
        return await self._log.get(tenant_id, provenance_id)

    def settle(self, transaction: Transaction, provenance: Provenance, output: JsonObject | None) -> None:
        """Move a waiting request to the status of its new record, and append that record."""
        self._log.append(transaction, [provenance])
        transaction.add(
            SQL.settle,
            tenant=provenance.tenant_id,
            id=provenance.request_id,
            status=provenance.status.value,
            provenance=provenance.id,
            output=None if output is None else orjson.dumps(output).decode(),
        )

    async def _write(self, transaction: Transaction, outcomes: list[Outcome]) -> list[None]:
        self._log.append(transaction, [outcome.provenance for outcome in outcomes])
        rows, reviews = [], []
        for outcome in outcomes:
            record, result = outcome.provenance, outcome.result
            if outcome.replaces:
                transaction.add(SQL.remove, tenant=record.tenant_id, id=record.request_id)
            if result is not None:
                rows.append(
                    (
                        record.tenant_id,
                        record.request_id,
                        outcome.subject,
                        record.status.value,
                        record.id,
                        outcome.inputs and outcome.inputs.decode(),
                        # A draft lives in its review alone.
                        outcome.output.decode() if outcome.output and result.output is not None else None,
                        codec.dump(result.citations) if result.citations else None,
                        millis(record.created_at),
                    )
                )
            if outcome.review is not None:
                reviews.append(outcome.review)
            if key := outcome.idempotency_key:
                transaction.add(
                    SQL.free_key, tenant=record.tenant_id, subject=outcome.subject, key=key, request=record.request_id
                )
        transaction.insert(SQL.add, rows)
        if reviews:
            self._reviews.open(transaction, reviews)
        if holds := [outcome.budget_hold for outcome in outcomes if outcome.budget_hold]:
            transaction.add(SQL.release_holds, ids=holds)
        return [None] * len(outcomes)
