import attrs
from pydantic import Field

from melmastoon.http.routing import Body, Call, Items, Query, Routes, read_body
from melmastoon_core.access import Audience
from melmastoon_core.knowledge.add_files import FileResult
from melmastoon_core.knowledge.manage_documents import Overview
from melmastoon_core.knowledge.values import Document, Entry, Passage

routes = Routes("Knowledge")

_NAMESPACE = "/api/v1/ai/knowledge/{namespace}"
_DOCUMENT = _NAMESPACE + "/documents/{documentId:.+}"


class DocumentBody(Body):
    id: str
    title: str = ""
    text: str = Field(description="Markdown or plain text.")
    edge: bool = Field(False, description="Whether edge nodes get a copy.")
    customers: bool = Field(False, description="Whether chat may answer customers from it.")


class DocumentsBody(Body):
    documents: list[DocumentBody]


class FlagsBody(Body):
    edge: bool | None = None
    customers: bool | None = None


class FileQuery(Query):
    name: str = Field(description="The document's id, ending in .md, .txt, .html, .pdf or .docx.")
    edge: bool | None = None
    customers: bool | None = None
    replace: bool = Field(False, description="Needed to overwrite a different document of that name.")


class PageQuery(Query):
    after: str = Field("", description="The last id of the page before.")
    limit: int = Field(1000, ge=1, le=10_000)


class SearchBody(Body):
    query: str
    limit: int = 10
    as_customer: bool = Field(False, description="Search only what is open to customers.")


@attrs.frozen
class Added:
    changed: int


@attrs.frozen
class DocumentPage:
    items: list[Entry]
    total: int


@routes.get("/api/v1/ai/knowledge")
async def list_namespaces(call: Call) -> Overview:
    """The namespaces that hold documents, and how far they are embedded."""
    return await call.container.manage_documents().namespaces(call.actor)


@routes.post(_NAMESPACE + "/documents")
async def add_documents(call: Call, namespace: str, body: DocumentsBody) -> Added:
    """Add or replace documents. They are searchable on return."""
    documents = [Document(**each.model_dump()) for each in body.documents]
    return Added(await call.container.add_documents()(call.actor, namespace, documents))


@routes.post(_NAMESPACE + "/files")
async def upload_file(call: Call, namespace: str, query: FileQuery) -> FileResult:
    """Add a document from a file.

    The body is the file's own bytes, as `curl --data-binary @FILE` sends them.
    """
    data = await read_body(call.request)
    return await call.container.add_files().upload(call.actor, namespace, data=data, **query.model_dump())


@routes.get(_NAMESPACE + "/documents")
async def list_documents(call: Call, namespace: str, query: PageQuery) -> DocumentPage:
    """The documents by id, without their text."""
    entries = await call.container.manage_documents().entries(call.actor, namespace)
    return DocumentPage([each for each in entries if each.id > query.after][: query.limit], len(entries))


@routes.get(_DOCUMENT)
async def get_document(call: Call, namespace: str, document_id: str) -> Document:
    """A document with its text."""
    return await call.container.manage_documents().get(call.actor, namespace, document_id)


@routes.patch(_DOCUMENT)
async def set_document_flags(call: Call, namespace: str, document_id: str, body: FlagsBody) -> Entry:
    """Open or close a document to customers, or to edge nodes."""
    return await call.container.manage_documents().set_flags(call.actor, namespace, document_id, **body.model_dump())


@routes.delete(_DOCUMENT)
async def delete_document(call: Call, namespace: str, document_id: str) -> None:
    """Delete a document. Nothing is answered from it again."""
    await call.container.manage_documents().delete(call.actor, namespace, [document_id])


@routes.post(_NAMESPACE + "/search")
async def search_documents(call: Call, namespace: str, body: SearchBody) -> Items[Passage]:
    """The best documents first, each with its best chunk."""
    audience = Audience.CUSTOMER if body.as_customer else Audience.STAFF
    search = call.container.search_documents()
    return Items(await search(call.actor, namespace, body.query, limit=body.limit, audience=audience))
