"""A tenant's staff, budget and data policy."""

from typing import Any

from aiohttp import web

from melmastoon.console.visit import ROOT, Pages, Visit
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.policy import CHAT_COMPLETIONS
from melmastoon_core.inference.tenant_admin import check_budget
from melmastoon_core.staff.manage_staff import INVITATION_LIFETIME, TENANT_ROLES

pages = Pages()


@pages.get("/settings")
async def settings(visit: Visit, **shown: Any) -> web.Response:
    parts, actor = visit.container, visit.actor
    return visit.render(
        "settings.html",
        members=await parts.manage_staff().members(actor),
        roles=TENANT_ROLES,
        budget=await parts.tenant_admin().budget(actor),
        policy=await parts.tenant_admin().policy(actor),
        keys=[*(each.key for each in await parts.catalog().capabilities(actor.tenant_id)), CHAT_COMPLETIONS],
        **shown,
    )


@pages.post("/settings/invite")
async def invite(visit: Visit) -> web.Response:
    name = visit.text("name").strip()
    try:
        code = await visit.container.manage_staff().invite(visit.actor, name, visit.form.getall("roles", []))
    except InvalidInput as error:
        return await settings(visit, error=error)
    link = f"{visit.origin}{ROOT}/join?code={code}"
    return await settings(visit, invitation={"name": name, "link": link, "days": INVITATION_LIFETIME.days})


@pages.post("/settings/revoke")
async def revoke(visit: Visit) -> web.Response:
    await visit.container.manage_staff().revoke(visit.actor, visit.text("name"))
    return visit.redirect("/settings", f"{visit.text('name')} can no longer sign in.")


@pages.post("/settings/limits")
async def limits(visit: Visit) -> web.Response:
    admin = visit.container.tenant_admin()
    try:
        budget, days = visit.number("monthlyUsd"), visit.text("retentionDays").strip()
        if not days.isdecimal() or len(days) > 6:
            raise InvalidInput.at("retentionDays", "must be a whole number")
        forbidden = [key for key in visit.form.getall("cloudForbidden", []) if isinstance(key, str)]
        check_budget(budget)
        await admin.change_policy(visit.actor, cloud_forbidden=forbidden, retention_days=int(days))
        await admin.set_budget(visit.actor, budget)
    except InvalidInput as error:
        return await settings(visit, error=error)
    return visit.redirect("/settings", "The limits are saved.")
