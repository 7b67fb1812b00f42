import attrs

from melmastoon_core.access import Actor, Role, checked_name
from melmastoon_core.chat.errors import ProjectNotFound
from melmastoon_core.chat.ports import Projects


@attrs.frozen
class RegisterProject:
    projects: Projects

    async def __call__(self, actor: Actor, project_id: str, customer_id: str) -> None:
        actor.require(Role.ADMIN)
        checked_name("projectId", project_id)
        checked_name("customerId", customer_id)
        if not await self.projects.register(actor.tenant_id, project_id, customer_id):
            raise ProjectNotFound("This tenant has no such project, and the id is not free. Choose another.")
