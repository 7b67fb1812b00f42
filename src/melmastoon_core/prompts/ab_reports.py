"""Reading and ending A/B tests. Starting one is a promotion."""

from collections import Counter
from typing import Protocol

import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.store import CatalogChanges
from melmastoon_core.clock import Clock
from melmastoon_core.errors import NotFound
from melmastoon_core.inference.activity import p95_bound
from melmastoon_core.prompts.ab_test import AbArm, AbTest
from melmastoon_core.prompts.prompt import FindPrompt


@attrs.frozen
class ArmCounts:
    sums: Counter[str]
    latency_buckets: Counter[int]


class AbTests(Protocol):
    async def latest(self, tenant_id: str, prompt_id: str) -> list[AbTest]:
        """The last 20, latest first."""

    async def counts(self, tenant_id: str, arm: AbArm) -> ArmCounts: ...


@attrs.frozen(kw_only=True)
class ArmReport(AbArm):
    """A rate is None until there is something to count."""

    version_number: int
    requests: int
    failed: int
    validity: float | None
    """Of the requests that a model answered, the share whose first answer passed the schema and the rules."""
    reviewed: int
    approval_rate: float | None
    edit_rate: float | None
    mean_latency_ms: float | None
    p95_at_most_ms: int | None
    cost_usd: float
    cost_per_request_usd: float | None


@attrs.frozen
class AbReport:
    test: AbTest
    arms: list[ArmReport]


@attrs.frozen
class AbReports:
    find: FindPrompt
    tests: AbTests
    changes: CatalogChanges
    clock: Clock

    async def __call__(self, scope: Scope, prompt_id: str) -> list[AbReport]:
        """Latest first, so the one that runs is at the front."""
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)

        async def arm_report(arm: AbArm) -> ArmReport:
            return _arm(arm, prompt.version(arm.version_id).number, await self.tests.counts(scope.owner, arm))

        tests = await self.tests.latest(scope.owner, prompt.id)
        return [AbReport(test, [await arm_report(arm) for arm in test.arms]) for test in tests]

    async def stop(self, scope: Scope, prompt_id: str) -> None:
        """All traffic returns to the active version, which needs no approval."""
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        running = [test for test in await self.tests.latest(scope.owner, prompt.id) if test.ended_at is None]
        if not running:
            raise NotFound(f"No A/B test of {prompt.id} is running.")
        await self.changes.commit(attrs.evolve(running[0], ended_at=self.clock.now()))


def _arm(arm: AbArm, number: int, counts: ArmCounts) -> ArmReport:
    sums = counts.sums
    reviewed, requests = sums["approved"] + sums["rejected"], sums["requests"]
    return ArmReport(
        **attrs.asdict(arm),
        version_number=number,
        requests=requests,
        failed=sums["failed"],
        validity=_share(sums["valid"], sums["asked"]),
        reviewed=reviewed,
        approval_rate=_share(sums["approved"], reviewed),
        edit_rate=_share(sums["edited"], reviewed),
        mean_latency_ms=_share(sums["latency_us"] / 1000, requests),
        p95_at_most_ms=p95_bound(counts.latency_buckets),
        cost_usd=sums["cost"] / 1e9,
        cost_per_request_usd=_share(sums["cost"] / 1e9, requests),
    )


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
