import attrs

from melmastoon_core.access import checked_name
from melmastoon_core.chat.errors import ProjectNotFound
from melmastoon_core.chat.ports import Conversations, Projects
from melmastoon_core.chat.values import Thread


@attrs.frozen
class OpenThread:
    projects: Projects
    conversations: Conversations

    async def __call__(self, customer_id: str, project_id: str) -> Thread:
        """The project's thread, for the customer who owns the project and for nobody else."""
        tenant_id = await self.projects.tenant_of(customer_id, checked_name("projectId", project_id))
        if tenant_id is None:
            raise ProjectNotFound("This customer has no such project.")
        return await self.conversations.thread_of(tenant_id, project_id)
