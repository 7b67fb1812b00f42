from datetime import timedelta

from aiohttp import web

from melmastoon.console.visit import ROOT, Pages, Visit
from melmastoon_core.access import Role
from melmastoon_core.reviews.ports import ReviewFilter

pages = Pages()
RANGES = {"24 hours": (timedelta(hours=1), 24), "7 days": (timedelta(days=1), 7), "30 days": (timedelta(days=1), 30)}


@pages.get("")
async def overview(visit: Visit) -> web.Response:
    if not visit.may(Role.ADMIN) and visit.navigation:
        return visit.redirect(visit.navigation[0][0].removeprefix(ROOT))
    chosen = next((name for name in RANGES if name == visit.request.query.get("last")), "24 hours")
    parts = visit.container
    return visit.render(
        "overview.html",
        ranges=RANGES,
        chosen=chosen,
        activity=await parts.report_activity()(visit.actor, *RANGES[chosen]),
        budget=await parts.tenant_admin().budget(visit.actor),
        inbox=await parts.read_reviews().inbox(visit.scope, ReviewFilter(limit=1)),
    )
