from typing import Any

from aiohttp import web

from melmastoon.console.schema_form import SchemaForm
from melmastoon.console.visit import Pages, Visit
from melmastoon_core.access import Role
from melmastoon_core.catalog.list_capabilities import ListedCapability
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.requests import InferenceRequest

pages = Pages()


@pages.get("/playground")
async def choose(visit: Visit) -> web.Response:
    visit.actor.require(Role.CALLER)
    listed = await visit.container.list_capabilities()(visit.actor)
    return visit.render(
        "capabilities.html", capabilities=[c for c in listed if visit.may(c.required_role or Role.CALLER)]
    )


@pages.get("/playground/{key}")
async def playground(visit: Visit, key: str, **shown: Any) -> web.Response:
    capability = await _capability(visit, key)
    return visit.render("playground.html", capability=capability, form=_form(capability), **shown)


@pages.post("/playground/{key}")
async def run(visit: Visit, key: str) -> web.Response:
    capability = await _capability(visit, key)
    try:
        inputs = _form(capability).read(visit)
        request = InferenceRequest(actor=visit.actor, capability_key=key, inputs=inputs, use_cache=False)
        result = await visit.container.run_inference()(request)
    except MelmastoonError as error:
        return await playground(visit, key, error=error)
    return await playground(visit, key, inputs=inputs, result=result)


async def _capability(visit: Visit, key: str) -> ListedCapability:
    visit.actor.require(Role.CALLER)
    return await visit.container.list_capabilities().one(visit.actor, key)


def _form(capability: ListedCapability) -> SchemaForm:
    return SchemaForm(capability.input_schema, capability.example or {})
