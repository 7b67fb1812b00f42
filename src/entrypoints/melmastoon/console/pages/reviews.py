from typing import Any

from aiohttp import web
from pydantic import Field

from melmastoon.console.schema_form import SchemaForm
from melmastoon.console.visit import Pages, Visit
from melmastoon.http.routing import Query, validated
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput, NotFound
from melmastoon_core.prompts.diff import PromptDiff
from melmastoon_core.reviews.ports import ReviewFilter
from melmastoon_core.reviews.review import Review, ReviewKind, ReviewStatus

pages = Pages()
_PAGE = 50


class InboxQuery(Query):
    status: ReviewStatus = ReviewStatus.PENDING
    offset: int = Field(0, ge=0)


@pages.get("/reviews")
async def inbox(visit: Visit) -> web.Response:
    query = validated(InboxQuery, dict(visit.request.query))
    wanted = ReviewFilter(status=query.status, offset=query.offset, limit=_PAGE)
    listed = await visit.container.catalog().capabilities(visit.actor.tenant_id)
    return visit.render(
        "inbox.html",
        inbox=await visit.container.read_reviews().inbox(visit.scope, wanted),
        wanted=wanted,
        statuses=list(ReviewStatus),
        names={each.key: each.display_name for each in listed},
    )


@pages.get("/reviews/{review_id}")
async def review(visit: Visit, review_id: str, **shown: Any) -> web.Response:
    found = await visit.container.read_reviews().one(visit.scope, review_id)
    capability = await visit.container.catalog().capability(visit.actor.tenant_id, found.capability_key)
    name = capability.display_name if capability else found.capability_key
    form, diffs = await _edit_form(visit, found), await _diffs(visit, found)
    return visit.render("review.html", review=found, name=name, form=form, diffs=diffs, **shown)


@pages.post("/reviews/{review_id}")
async def decide(visit: Visit, review_id: str) -> web.Response:
    found = await visit.container.read_reviews().one(visit.scope, review_id)
    approve, output = visit.text("decision") == "approve", None
    try:
        # The fields are read with every approval, so that an edit cannot be lost by pressing the wrong button.
        if approve and (form := await _edit_form(visit, found)):
            edited = form.read(visit)
            output = None if not found.manual and form.is_untouched(edited) else edited
        decided = await visit.container.decide_review()(
            visit.scope, review_id, approve=approve, output=output, reason=visit.text("reason").strip() or None
        )
    except (InvalidInput, Conflict, Forbidden) as error:
        return await review(visit, review_id, error=error)
    notice = f"{decided.status.capitalize()}{' with your edit' if decided.edited else ''}: {decided.capability_key}."
    if approve and decided.kind is not ReviewKind.OUTPUT:
        key = (decided.output or decided.draft or {}).get("key", decided.capability_key)
        return visit.redirect(f"/prompts/{key}", f"Approved. {key} runs this way from now on.")
    waiting = await visit.container.read_reviews().inbox(visit.scope, ReviewFilter(limit=1))
    return visit.redirect(f"/reviews/{waiting.items[0].id}" if waiting.items else "/reviews", notice)


async def _diffs(visit: Visit, found: Review) -> dict[str, PromptDiff]:
    """Whoever approves a promotion should see what it changes."""
    if found.kind is not ReviewKind.PROMOTION or found.draft is None:
        return {}
    read, active = visit.container.read_prompts(), found.draft["activeVersionId"]
    proposed = [each["versionId"] for each in found.draft["versions"] if each["versionId"] != active]
    return {each: await read.diff(visit.scope, found.capability_key, each, active) for each in proposed}


async def _edit_form(visit: Visit, found: Review) -> SchemaForm | None:
    if found.status is not ReviewStatus.PENDING or found.kind is ReviewKind.PROMOTION:
        return None
    try:
        capability = await visit.container.list_capabilities().one(visit.actor, found.capability_key)
    except NotFound:
        return None
    return SchemaForm(capability.output_schema, found.draft or {})
