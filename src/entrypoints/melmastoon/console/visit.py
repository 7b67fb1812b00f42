"""One request to the console, and the table that pages are declared in."""

import contextlib
import math
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import attrs
from aiohttp import web
from multidict import MultiDict, MultiDictProxy

from melmastoon.console.templating import templates
from melmastoon.container import Container
from melmastoon.http.errors import status_of
from melmastoon_adapters import codec
from melmastoon_core.access import Actor, Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.errors import InvalidInput, Malformed, MelmastoonError

ROOT = "/console"
SESSION_COOKIE = "melmastoon_session"
_NOTICE_COOKIE = "melmastoon_notice"

Handler = Callable[..., Awaitable[web.StreamResponse]]
H = TypeVar("H", bound=Handler)

NAVIGATION = (
    ("", "Overview", (Role.ADMIN,)),
    ("/reviews", "Reviews", (Role.REVIEWER, Role.AUTHOR)),
    ("/playground", "Playground", (Role.CALLER,)),
    ("/chat", "Chat", (Role.CALLER,)),
    ("/prompts", "Prompts", (Role.AUTHOR,)),
    ("/knowledge", "Knowledge", (Role.AUTHOR,)),
    ("/provenance", "Provenance", (Role.REVIEWER, Role.AUTHOR)),
    ("/settings", "Staff and limits", (Role.ADMIN,)),
)


@attrs.define
class Visit:
    request: web.Request
    container: Container
    signed_in: Actor | None = None
    form: MultiDictProxy[Any] = attrs.Factory(lambda: MultiDictProxy(MultiDict()))

    @property
    def actor(self) -> Actor:
        assert self.signed_in is not None
        return self.signed_in

    @property
    def scope(self) -> Scope:
        return Scope(self.actor)

    @property
    def session(self) -> str:
        return self.request.cookies.get(SESSION_COOKIE, "")

    @property
    def navigation(self) -> list[tuple[str, str]]:
        return [(ROOT + path, label) for path, label, roles in NAVIGATION if self.may(*roles)]

    @property
    def origin(self) -> str:
        scheme = self.request.headers.get("X-Forwarded-Proto", self.request.scheme)
        return (self.container.settings().public_url or f"{scheme}://{self.request.host}").rstrip("/")

    def may(self, *any_of: str) -> bool:
        return self.signed_in is not None and not self.signed_in.roles.isdisjoint(any_of)

    def text(self, name: str) -> str:
        """A form's field. Browsers send its line ends as CRLF."""
        value = self.form.get(name, "")
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).splitlines() if line.strip()]

    def json(self, name: str) -> Any:
        try:
            return codec.parse(self.text(name))
        except Malformed as error:
            raise InvalidInput.at(name, error.detail) from None

    def number(self, name: str) -> float | None:
        if not self.text(name).strip():
            return None
        with contextlib.suppress(ValueError):
            if math.isfinite(number := float(self.text(name))):
                return number
        raise InvalidInput.at(name, "must be a number")

    def render(self, template: str, *, error: MelmastoonError | None = None, **values: Any) -> web.Response:
        """With `error`, the page shows it above the form, which keeps what was typed."""
        notice = unquote(self.request.cookies.get(_NOTICE_COOKIE, "")) if not template.startswith("parts/") else ""
        page = templates().get_template(template)
        html = page.render(
            visit=self,
            form_token=self.container.sign_in().form_token(self.session),
            now=self.container.clock().now(),
            notice=notice,
            error=error,
            **values,
        )
        status = status_of(type(error)) if error else 200
        response = web.Response(
            body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )
        if notice:
            response.del_cookie(_NOTICE_COOKIE, path=ROOT)
        return response

    def redirect(self, path: str, notice: str = "") -> web.Response:
        response = web.Response(status=303, headers={"Location": ROOT + quote(path, safe="/?&=%#")})
        if notice:
            self.set_cookie(response, _NOTICE_COOKIE, quote(notice[:300]), max_age=30)
        return response

    def set_cookie(self, response: web.Response, name: str, value: str, max_age: int) -> None:
        secure = self.origin.startswith("https:")
        response.set_cookie(name, value, max_age=max_age, path=ROOT, httponly=True, samesite="Lax", secure=secure)


@attrs.frozen
class Page:
    method: str
    path: str
    handler: Handler
    signed_in: bool


class Pages:
    """A handler takes the Visit, and then the path's parameters by name. Use cases check the roles."""

    def __init__(self) -> None:
        self.all: list[Page] = []

    def get(self, path: str, *, signed_in: bool = True) -> Callable[[H], H]:
        return self._add("GET", path, signed_in)

    def post(self, path: str, *, signed_in: bool = True) -> Callable[[H], H]:
        return self._add("POST", path, signed_in)

    def _add(self, method: str, path: str, signed_in: bool) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.all.append(Page(method, ROOT + path, handler, signed_in))
            return handler

        return register
