from collections.abc import Sequence
from datetime import datetime

import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database, Row, Transaction
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.clock import Clock
from melmastoon_core.evals.report import CasePair
from melmastoon_core.evals.run import EvalRun, RunStatus
from melmastoon_core.events import Event, event_name

SQL = Queries(__file__)
_SILENCE_MS = 60_000


@attrs.frozen
class SqlEvalRuns:
    database: Database
    events: SqlEvents
    clock: Clock

    async def begin(self, run: EvalRun) -> bool:
        async with self.database.transaction() as transaction:
            rows = await transaction.fetch(
                SQL.begin,
                id=run.id,
                tenant=run.tenant_id,
                prompt=run.prompt_id,
                version=run.trial.version_id,
                nightly_key=f"{run.night} {run.trial.model}" if run.night else None,
                now=millis(run.started_at),
                run=codec.dump(run),
            )
        return bool(rows)

    async def update(self, run: EvalRun) -> None:
        async with self.database.transaction() as transaction:
            self._update(transaction, run)

    async def complete(self, run: EvalRun, results: Sequence[CasePair]) -> None:
        async with self.database.transaction() as transaction:
            self._update(transaction, run)
            transaction.add(
                SQL.add_results, id=run.id, tenant=run.tenant_id, now=self._now(), results=codec.dump(results)
            )
            self.events.add(transaction, [Event(run.id, event_name("eval", "run_completed"), codec.to_wire(run))])

    async def get(self, tenant_id: str, run_id: str) -> EvalRun | None:
        row = await self.database.fetch_one(SQL.get, tenant=tenant_id, id=run_id)
        return self._run(row) if row else None

    async def results(self, tenant_id: str, run_id: str) -> list[CasePair]:
        row = await self.database.fetch_one(SQL.results, tenant=tenant_id, id=run_id)
        return codec.load(row["results"], list[CasePair]) if row else []

    async def latest(self, tenant_id: str, prompt_id: str | None, version_id: str | None = None) -> list[EvalRun]:
        rows = await self.database.fetch(SQL.latest, tenant=tenant_id, prompt=prompt_id or "", version=version_id or "")
        return [self._run(row) for row in rows]

    async def running(self, tenant_id: str) -> int:
        return int((await self.database.fetch(SQL.running, tenant=tenant_id, since=self._now() - _SILENCE_MS))[0][0])

    async def tenants_with_content(self) -> list[str]:
        return [row[0] for row in await self.database.fetch(SQL.tenants_with_content)]

    async def erase_content(self, tenant_id: str, ended_before: datetime) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(SQL.erase_content, tenant=tenant_id, before=millis(ended_before))

    def _update(self, transaction: Transaction, run: EvalRun) -> None:
        ended_at = millis(run.ended_at) if run.ended_at else None
        transaction.add(SQL.update, id=run.id, now=self._now(), ended_at=ended_at, run=codec.dump(run))

    def _run(self, row: Row) -> EvalRun:
        run = codec.load(row["run"], EvalRun)
        silent = run.status is RunStatus.RUNNING and row["heard_at"] <= self._now() - _SILENCE_MS
        return attrs.evolve(run, status=RunStatus.INTERRUPTED) if silent else run

    def _now(self) -> int:
        return millis(self.clock.now())
