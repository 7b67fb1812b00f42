from pydantic import Field

from melmastoon.http.routing import Body, Call, Routes
from melmastoon_core.erasure import Erased

routes = Routes("Erasure")


class CustomerErasure(Body):
    customer_id: str
    project_ids: list[str] = Field([], description="Projects of theirs that were never registered here.")
    request_ids: list[str] = Field([], description="AI requests that staff or services made about them.")


class TenantErasure(Body):
    confirm: str = Field(description="The name of the token's own tenant.")


@routes.post("/api/v1/ai/erasures/customer")
async def erase_customer(call: Call, body: CustomerErasure) -> Erased:
    """Erase a customer's content in the admin's tenant, for good. The provenance log still verifies."""
    return await call.container.erase().customer(call.actor, body.customer_id, body.project_ids, body.request_ids)


@routes.post("/api/v1/ai/erasures/tenant")
async def erase_tenant(call: Call, body: TenantErasure) -> Erased:
    """Erase all the content of the admin's tenant, for good. The provenance log still verifies."""
    return await call.container.erase().tenant(call.actor, body.confirm)
