"""A run of a suite, and where runs and suites are kept."""

from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import Protocol

import attrs

from melmastoon_core.evals.report import CasePair, EvalReport
from melmastoon_core.evals.suite import StoredSuite


class RunStatus(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    INTERRUPTED = "interrupted"


@attrs.frozen(kw_only=True)
class Trial:
    """Exactly what was compared. A run is evidence for this, and for nothing else."""

    version_id: str
    model: str | None
    baseline_version_id: str | None
    baseline_model: str | None
    suite_id: str
    suite_digest: str


@attrs.frozen(kw_only=True)
class EvalRun:
    id: str
    tenant_id: str
    prompt_id: str
    version_number: int
    trial: Trial
    status: RunStatus = RunStatus.RUNNING
    done: int = 0
    total: int
    started_by: str
    started_at: datetime
    ended_at: datetime | None = None
    night: date | None = None
    report: EvalReport | None = None


class Suites(Protocol):
    async def get(self, tenant_id: str, suite_id: str) -> StoredSuite | None:
        """The tenant's own, or else the platform's, or else a folder's."""

    async def save(self, stored: StoredSuite) -> bool:
        """False if its owner's stored revision is not the one before."""


class EvalRuns(Protocol):
    async def begin(self, run: EvalRun) -> bool:
        """False for a nightly run that some process has begun already."""

    async def update(self, run: EvalRun) -> None:
        """Also a sign of life: a run that gives none for a minute reads as interrupted."""

    async def complete(self, run: EvalRun, results: Sequence[CasePair]) -> None:
        """With the event `eval.run_completed`."""

    async def get(self, tenant_id: str, run_id: str) -> EvalRun | None: ...

    async def results(self, tenant_id: str, run_id: str) -> list[CasePair]:
        """Empty until the run completes, and after the retention period."""

    async def latest(self, tenant_id: str, prompt_id: str | None, version_id: str | None = None) -> list[EvalRun]:
        """The last 200, latest first."""

    async def running(self, tenant_id: str) -> int: ...
