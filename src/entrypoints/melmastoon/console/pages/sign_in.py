import contextlib

from aiohttp import web

from melmastoon.console.visit import SESSION_COOKIE, Pages, Visit
from melmastoon_core.errors import Unauthenticated
from melmastoon_core.staff.sign_in import SESSION_LIFETIME

pages = Pages()


@pages.get("/login", signed_in=False)
async def login(visit: Visit) -> web.Response:
    """A link from the terminal signs in at once."""
    landing = "/chat" if visit.request.query.get("to") == "chat" else ""
    try:
        return await _enter(visit, visit.request.query.get("code", ""), landing)
    except Unauthenticated:
        # A second click on a used link is no error for someone who is still signed in.
        with contextlib.suppress(Unauthenticated):
            actor = await visit.container.sign_in().actor(visit.session)
            return visit.redirect(landing, f"That link was used before. You are still signed in as {actor.subject}.")
        raise


@pages.get("/join", signed_in=False)
async def invitation(visit: Visit) -> web.Response:
    """An invitation waits for a click, since mail scanners and chat previews open links too."""
    code = visit.request.query.get("code", "")
    return visit.render("join.html", member=await visit.container.sign_in().invited(code), code=code)


@pages.post("/join", signed_in=False)
async def join(visit: Visit) -> web.Response:
    return await _enter(visit, visit.text("code"), "")


@pages.post("/logout")
async def logout(visit: Visit) -> web.Response:
    await visit.container.sign_in().sign_out(visit.session)
    response = visit.redirect("/signed-out")
    visit.set_cookie(response, SESSION_COOKIE, "", max_age=0)
    return response


@pages.get("/signed-out", signed_in=False)
async def signed_out(visit: Visit) -> web.Response:
    return visit.render("error.html")


async def _enter(visit: Visit, code: str, landing: str) -> web.Response:
    session = await visit.container.sign_in()(code)
    response = visit.redirect(landing)
    visit.set_cookie(response, SESSION_COOKIE, session, max_age=int(SESSION_LIFETIME.total_seconds()))
    return response
