"""A tenant's budget, policy and usage."""

from datetime import UTC, date, datetime, time, timedelta

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.catalog.store import Catalog
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.policy import BUDGET, CHAT_COMPLETIONS, EVERY_CAPABILITY, POLICY, TenantPolicy
from melmastoon_core.inference.ports import Budgets
from melmastoon_core.inference.usage import UsageLog, UsageRow
from melmastoon_core.tenant_data import TenantData

_MAX_MONTHLY_USD = 1_000_000_000
_MAX_RETENTION_DAYS = 3650


@attrs.frozen(kw_only=True)
class Budget:
    """For the calendar month, in UTC. Held is what requests under way may still cost."""

    monthly_usd: float | None
    spent_usd: float
    held_usd: float


def check_budget(monthly_usd: float | None) -> None:
    if monthly_usd is not None and not 0 <= monthly_usd <= _MAX_MONTHLY_USD:
        raise InvalidInput.at("monthlyUsd", f"must be between 0 and {_MAX_MONTHLY_USD:,}")


@attrs.frozen
class TenantAdmin:
    tenant_data: TenantData
    budgets: Budgets
    usage_log: UsageLog
    catalog: Catalog
    clock: Clock

    async def budget(self, actor: Actor) -> Budget:
        actor.require(Role.ADMIN)
        stored = await self.tenant_data.get(actor.tenant_id, BUDGET) or {}
        spent, held = await self.budgets.standing(actor.tenant_id)
        return Budget(monthly_usd=stored.get("monthlyUsd"), spent_usd=spent, held_usd=held)

    async def set_budget(self, actor: Actor, monthly_usd: float | None) -> Budget:
        """None removes the limit."""
        actor.require(Role.ADMIN)
        check_budget(monthly_usd)
        await self.tenant_data.put(
            actor.tenant_id, BUDGET, None if monthly_usd is None else {"monthlyUsd": monthly_usd}
        )
        return await self.budget(actor)

    async def policy(self, actor: Actor) -> TenantPolicy:
        actor.require(Role.ADMIN)
        return TenantPolicy.of(await self.tenant_data.get(actor.tenant_id, POLICY))

    async def change_policy(
        self, actor: Actor, *, cloud_forbidden: list[str] | None = None, retention_days: int | None = None
    ) -> TenantPolicy:
        """What is left out stays as it is."""
        policy = await self.policy(actor)
        if cloud_forbidden is not None:
            # A misspelt key would forbid nothing, and nobody would notice.
            keys = {each.key for each in await self.catalog.capabilities(actor.tenant_id)}
            if unknown := set(cloud_forbidden) - keys - {EVERY_CAPABILITY, CHAT_COMPLETIONS}:
                raise InvalidInput.at("cloudForbidden", f"{min(unknown)!r} is no capability")
            policy = attrs.evolve(policy, cloud_forbidden=tuple(sorted(set(cloud_forbidden))))
        if retention_days is not None:
            # An idempotency key replays for a day, and needs the output that long.
            if not 1 <= retention_days <= _MAX_RETENTION_DAYS:
                raise InvalidInput.at("retentionDays", f"must be between 1 and {_MAX_RETENTION_DAYS}")
            policy = attrs.evolve(policy, retention_days=retention_days)
        await self.tenant_data.put(actor.tenant_id, POLICY, policy.stored())
        return policy

    async def usage(self, actor: Actor, first: date | None = None, last: date | None = None) -> list[UsageRow]:
        """By day, capability and model, both days included. By default, this month."""
        actor.require(Role.ADMIN)
        last = min(last or self.clock.now().date(), date.max - timedelta(days=1))
        first = first or last.replace(day=1)
        if first > last:
            raise InvalidInput.at("from", "is after the last day")
        start, end = (datetime.combine(day, time(), UTC) for day in (first, last + timedelta(days=1)))
        return await self.usage_log.by_day(actor.tenant_id, start, end)
