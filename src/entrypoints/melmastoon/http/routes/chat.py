import attrs
from pydantic import Field

from melmastoon.http.routing import Body, Call, Query, Routes
from melmastoon.sockets import asyncapi
from melmastoon_core.chat.values import History, ThreadState
from melmastoon_core.errors import NotFound
from melmastoon_core.json_values import JsonObject

routes = Routes("Chat")


class ProjectBody(Body):
    customer_id: str


class PageQuery(Query):
    page: int = Field(1, ge=1, le=10_000_000)
    limit: int = Field(50, ge=1, le=100)


@attrs.frozen
class Project:
    project_id: str
    customer_id: str


@routes.put("/api/v1/projects/{projectId}")
async def register_project(call: Call, project_id: str, body: ProjectBody) -> Project:
    """Register a customer and its project in this tenant."""
    await call.container.register_project()(call.actor, project_id, body.customer_id)
    return Project(project_id, body.customer_id)


@routes.get("/api/v1/agents/{projectId}/history", auth="customer")
async def get_history(call: Call, project_id: str, query: PageQuery) -> History:
    """The project's messages, newest first."""
    thread = await call.container.open_thread()(call.customer.id, project_id)
    return await call.container.conversations().history(thread, query.page, query.limit)


@routes.get("/api/v1/agents/{projectId}/state", auth="customer")
async def get_state(call: Call, project_id: str) -> ThreadState:
    """The agent's latest phase and plan. 404 before its first answer."""
    thread = await call.container.open_thread()(call.customer.id, project_id)
    if state := await call.container.conversations().state(thread):
        return state
    raise NotFound("The agent has not answered in this project yet.")


@routes.get("/asyncapi.json", auth="open")
async def describe_messages(call: Call) -> JsonObject:
    """The AsyncAPI description of the socket events, the agent's queues and the events exchange."""
    return asyncapi.document()
