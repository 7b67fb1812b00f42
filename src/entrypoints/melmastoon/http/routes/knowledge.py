import attrs

from melmastoon.http.routing import Body, Call, Routes
from melmastoon_core.knowledge.values import Document

routes = Routes("Knowledge")


class DocumentBody(Body):
    id: str
    title: str = ""
    text: str
    edge: bool = False
    customers: bool = False


class DocumentsBody(Body):
    documents: list[DocumentBody]


@attrs.frozen
class Added:
    changed: int


@routes.post("/api/v1/ai/knowledge/{namespace}/documents")
async def add_documents(call: Call, namespace: str, body: DocumentsBody) -> Added:
    """Add or replace documents. They are searchable on return."""
    documents = [Document(**each.model_dump()) for each in body.documents]
    return Added(await call.container.add_documents()(call.actor, namespace, documents))
