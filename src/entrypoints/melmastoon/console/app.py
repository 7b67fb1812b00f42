"""Serves the pages, each behind the session, the form token and the content security policy."""

import functools
import hmac
import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

import melmastoon.console.pages
from melmastoon.console.visit import ROOT, Page, Visit
from melmastoon.container import Container
from melmastoon.http.routing import MAX_BODY_BYTES, known_error
from melmastoon_core.errors import Forbidden, Malformed, NotFound, TooLarge

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src data:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@functools.cache
def all_pages() -> list[Page]:
    package = melmastoon.console.pages
    modules = (importlib.import_module(f"{package.__name__}.{m.name}") for m in pkgutil.iter_modules(package.__path__))
    return [page for module in modules for page in module.pages.all]


def attach_console(app: web.Application, container: Container) -> None:
    app.router.add_static(f"{ROOT}/static", Path(__file__).with_name("static"))
    for page in (*all_pages(), Page("GET", f"{ROOT}/{{rest:.*}}", _unknown, signed_in=True)):
        app.router.add_route(page.method, page.path, _endpoint(page, container))


def _endpoint(page: Page, container: Container) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
    async def handle(request: web.Request) -> web.StreamResponse:
        visit = Visit(request, container)
        try:
            if page.signed_in:
                visit.signed_in = await container.sign_in().actor(visit.session)
            if page.method == "POST":
                await _read_form(visit)
            response = await page.handler(visit, **request.match_info)
        except ConnectionError:
            raise
        except Exception as raised:
            response = visit.render("error.html", error=known_error(raised, container))
        if not response.prepared:
            response.headers.update(HEADERS)
        return response

    return handle


async def _read_form(visit: Visit) -> None:
    try:
        visit.form = await visit.request.post()
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge(f"A form with its files may be {MAX_BODY_BYTES // 1_000_000} MB at most.") from None
    except (ValueError, LookupError):
        raise Malformed("The form could not be read.") from None
    expected = visit.container.sign_in().form_token(visit.session).encode()
    from_elsewhere = visit.request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if from_elsewhere or not hmac.compare_digest(visit.text("form_token").encode(errors="replace"), expected):
        raise Forbidden("This form is out of date, or came from another site. Go back, reload the page and try again.")


async def _unknown(visit: Visit, rest: str) -> web.Response:
    if not rest:
        return visit.redirect("")
    raise NotFound("There is no such page.")
