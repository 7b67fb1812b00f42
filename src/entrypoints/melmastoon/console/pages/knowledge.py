from typing import Any
from urllib.parse import quote

from aiohttp import web

from melmastoon.console.visit import Pages, Visit
from melmastoon_core.access import Audience, Role
from melmastoon_core.errors import Conflict, InvalidInput, TooLarge
from melmastoon_core.knowledge.add_files import Change, FileResult
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE

pages = Pages()
_DEFAULT_NAMESPACE = "tutor"
_PAGE = 100


@pages.get("/knowledge")
async def knowledge(visit: Visit, **shown: Any) -> web.Response:
    visit.actor.require(Role.AUTHOR)
    query, documents = visit.request.query, visit.container.manage_documents()
    namespace, found = _namespace(visit), None
    if wanted := query.get("q", "").strip():
        audience = Audience.CUSTOMER if query.get("as") == "customer" else Audience.STAFF
        found = await visit.container.search_documents()(visit.actor, namespace, wanted, audience=audience)
    overview = await documents.namespaces(visit.actor)
    entries = await documents.entries(visit.actor, namespace)
    later = [entry for entry in entries if entry.id > query.get("after", "")]
    return visit.render(
        "knowledge.html",
        namespace=namespace,
        namespaces=dict.fromkeys([_DEFAULT_NAMESPACE, *(each.name for each in overview.items), namespace]),
        keywords_only=overview.keywords_only,
        writable=namespace != GLOBAL_NAMESPACE or visit.may(Role.OPERATOR),
        entries=later[:_PAGE],
        more=len(later) > _PAGE,
        total=len(entries),
        found=found,
        **shown,
    )


@pages.get("/knowledge/document")
async def document(visit: Visit) -> web.Response:
    namespace, document_id = _namespace(visit), visit.request.query.get("id", "")
    found = await visit.container.manage_documents().get(visit.actor, namespace, document_id)
    return visit.render("document.html", namespace=namespace, document=found)


@pages.post("/knowledge")
async def upload(visit: Visit) -> web.Response:
    """A file that cannot be read is named with its cause, and the rest go on."""
    results = []
    for file in visit.form.getall("files", []):
        if isinstance(file, web.FileField):
            try:
                result = await visit.container.add_files().upload(
                    visit.actor,
                    _namespace(visit),
                    file.filename,
                    file.file.read(),
                    customers="customers" in visit.form or None,
                    edge="edge" in visit.form or None,
                    replace="replace" in visit.form,
                )
            except (InvalidInput, TooLarge, Conflict) as error:
                result = FileResult(file.filename, Change.FAILED, str(error))
            results.append(result)
    return await knowledge(visit, uploaded=results, error=None if results else InvalidInput("Choose a file first."))


@pages.post("/knowledge/flags")
async def set_flag(visit: Visit) -> web.Response:
    flags = {name: visit.text(name) == "true" for name in ("customers", "edge") if name in visit.form}
    await visit.container.manage_documents().set_flags(visit.actor, _namespace(visit), visit.text("id"), **flags)
    return _back(visit, f"{visit.text('id')} is changed.")


@pages.post("/knowledge/delete")
async def delete(visit: Visit) -> web.Response:
    await visit.container.manage_documents().delete(visit.actor, _namespace(visit), [visit.text("id")])
    return _back(visit, f"{visit.text('id')} is deleted.")


def _namespace(visit: Visit) -> str:
    return visit.request.query.get("namespace") or _DEFAULT_NAMESPACE


def _back(visit: Visit, notice: str) -> web.Response:
    after = quote(visit.request.query.get("after", ""), safe="")
    return visit.redirect(f"/knowledge?namespace={_namespace(visit)}&after={after}", notice)
