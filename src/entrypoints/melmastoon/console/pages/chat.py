"""The chat page, where a member of staff talks to the agent as a customer would, and the help drawer."""

import uuid
from datetime import timedelta

from aiohttp import web

from melmastoon.console.visit import Pages, Visit
from melmastoon.http.routing import json_response
from melmastoon_core.access import Actor, Role
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.requests import InferenceRequest

pages = Pages()
_TOKEN_LIFETIME = timedelta(minutes=15)


@pages.get("/chat")
async def chat(visit: Visit) -> web.Response:
    visit.actor.require(Role.CALLER)
    own_id = _own_id(visit)
    await visit.container.projects().register(visit.actor.tenant_id, own_id, own_id)
    return visit.render("chat.html")


@pages.post("/chat/token")
async def chat_token(visit: Visit) -> web.Response:
    """Short-lived, so that someone whose access is revoked soon loses the chat as well."""
    visit.actor.require(Role.CALLER)
    own_id = _own_id(visit)
    return json_response({"projectId": own_id, "token": visit.container.tokens().for_customer(own_id, _TOKEN_LIFETIME)})


@pages.post("/help")
async def ask_for_help(visit: Visit) -> web.Response:
    context = {"route": visit.text("route")[:500], "recentClicks": visit.text("clicks")[:200].splitlines()}
    # Help is for everyone who can sign in, whatever else their roles allow.
    asker = Actor(visit.actor.tenant_id, visit.actor.subject, frozenset({Role.CALLER}))
    inputs = {"question": visit.text("question"), "context": context}
    try:
        result = await visit.container.run_inference()(
            InferenceRequest(actor=asker, capability_key="tutor.answer", inputs=inputs)
        )
    except MelmastoonError as error:
        return visit.render("parts/help_answer.html", failure=error)
    return visit.render("parts/help_answer.html", result=result)


def _own_id(visit: Visit) -> str:
    """The id of this person's customer and project. It is keyed, so no other tenant can register it first."""
    digest = visit.container.digests().of(visit.actor.tenant_id, f"console chat {visit.actor.subject}".encode())
    return str(uuid.UUID(digest[:32], version=4))
