from datetime import date

from pydantic import Field

from melmastoon.http.routing import Body, Call, Items, Query, Routes
from melmastoon_core.inference.policy import TenantPolicy
from melmastoon_core.inference.tenant_admin import Budget
from melmastoon_core.inference.usage import UsageRow

routes = Routes("Budget, policy and usage")


class BudgetBody(Body):
    monthly_usd: float | None


class PolicyBody(Body):
    cloud_forbidden: list[str] | None = None
    retention_days: int | None = None


class DaysQuery(Query):
    first: date | None = Field(None, alias="from")
    last: date | None = Field(None, alias="to")


@routes.get("/api/v1/ai/budget")
async def get_budget(call: Call) -> Budget:
    """This month's budget, what is spent, and what requests under way hold."""
    return await call.container.tenant_admin().budget(call.actor)


@routes.put("/api/v1/ai/budget")
async def set_budget(call: Call, body: BudgetBody) -> Budget:
    """Set the monthly budget. `null` removes it."""
    return await call.container.tenant_admin().set_budget(call.actor, body.monthly_usd)


@routes.get("/api/v1/ai/policy")
async def get_policy(call: Call) -> TenantPolicy:
    """Where clouds are forbidden, and how long inputs and outputs are kept."""
    return await call.container.tenant_admin().policy(call.actor)


@routes.patch("/api/v1/ai/policy")
async def change_policy(call: Call, body: PolicyBody) -> TenantPolicy:
    """Change the fields that are given."""
    return await call.container.tenant_admin().change_policy(call.actor, **body.model_dump())


@routes.get("/api/v1/ai/usage")
async def get_usage(call: Call, query: DaysQuery) -> Items[UsageRow]:
    """Requests, tokens and cost by day, capability and model. By default, this month."""
    return Items(await call.container.tenant_admin().usage(call.actor, query.first, query.last))
