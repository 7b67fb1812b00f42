"""Registering a capability, from a description or field by field."""

from typing import Any

from aiohttp import web

from melmastoon.console.schema_form import SchemaForm
from melmastoon.console.visit import Pages, Visit
from melmastoon_adapters import codec
from melmastoon_core.access import Role
from melmastoon_core.catalog.definition import CapabilityDefinition
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.models import ModelKind
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.review import REGISTER_ASSIST

pages = Pages()
_PATH = "/prompts/new/capability"
_LINE, _JSON = {"type": "string", "maxLength": 200}, {"type": "object"}
_FIELDS = {
    "key": _LINE,
    "displayName": _LINE,
    "primaryModel": _LINE,
    "fallbackChain": {"type": "array", "items": _LINE},
    "system": {"type": "string"},
    "userTemplate": {"type": "string"},
    **dict.fromkeys(("inputSchema", "outputSchema", "example", "reviewPolicy"), _JSON),
}


def _starter(model: str) -> JsonObject:
    def one_text(name: str) -> JsonObject:
        properties = {name: {"type": "string", "maxLength": 2000}}
        return {"type": "object", "properties": properties, "required": [name], "additionalProperties": False}

    return {
        "key": "guest.reply",
        "displayName": "Reply to a guest",
        "primaryModel": model,
        "system": "You write a short, polite reply to a hotel guest's message. Promise nothing that you were not told.",
        "userTemplate": "The guest wrote:\n{{message}}",
        "inputSchema": one_text("message"),
        "outputSchema": one_text("reply"),
        "example": {"message": "Could we have a second blanket?"},
    }


@pages.get(_PATH)
async def register(visit: Visit, **shown: Any) -> web.Response:
    visit.actor.require(Role.ADMIN)
    assistant = await visit.container.list_capabilities().one(visit.actor, REGISTER_ASSIST)
    return visit.render("register.html", form=_form(visit), has_assistant=bool(assistant.served_by), **shown)


@pages.post(_PATH)
async def submit(visit: Visit) -> web.Response:
    try:
        if "description" in visit.form:
            held = await visit.container.draft_capability()(visit.actor, visit.text("description"))
            return visit.redirect(f"/reviews/{held.review_id}", "Here is the draft. Approving it registers it.")
        fields = _form(visit).read(visit)
        fields["prompt"] = {name: fields.pop(name, "") for name in ("system", "userTemplate")}
        added = await visit.container.register_capability()(visit.scope, codec.from_wire(fields, CapabilityDefinition))
    except MelmastoonError as error:
        return await register(visit, error=error)
    return visit.redirect(f"/playground/{added.key}", f"{added.key} is registered. Try it here.")


def _form(visit: Visit) -> SchemaForm:
    models = (name for name, model in visit.container.models().available().items() if model.kind is ModelKind.LANGUAGE)
    return SchemaForm({"properties": _FIELDS}, _starter(next(models, "gemini-1.5-flash")))
