"""Every capability's example goes through the playground's form unchanged, and its result or review can be drawn."""

import pytest

from melmastoon.console.schema_form import SchemaForm
from melmastoon.demo import fill
from tests.support.console import Browser
from tests.support.http import served

DRAWN = {
    "pricing.demand_forecast": '<polygon class="band"',
    "housekeeping.route_optimize": '<rect class="stop',
    "staff.shift_optimize": '<span class="shift',
    "anomaly.detect": "<progress",
    "review.summarize": "<q>",
    "vision.id_ocr": "Document number",
    "message.draft": "Open the review",
}


@pytest.fixture
async def browser(ai):
    async with served(ai) as api, Browser(api) as browser:
        yield await browser.enter(tenant="demo")


async def test_each_example_runs_from_its_form(ai, browser):
    for each in await ai.capabilities(tenant="demo"):
        if each.served_by:
            form = SchemaForm(each.input_schema, each.example)
            typed = {field.input_name: field.shown(each.example.get(field.name)) for field in form.fields}
            page = await browser.submit(f"/playground/{each.key}", **typed)
            assert (page.status_code, DRAWN.get(each.key, 'id="result"') in page.text) == (200, True), each.key


async def test_a_form_with_a_fault_comes_back_as_it_was_typed(browser):
    typed = {"shows": "/console/playground/pricing.demand_forecast", "field.history": "[oops", "field.horizonDays": "9"}
    page = await browser.submit("/playground/pricing.demand_forecast", **typed)
    assert (page.status_code, "[oops</textarea>" in page.text, 'value="9"' in page.text) == (422, True, True)


async def test_the_demo_really_runs_and_each_of_its_reviews_shows_and_approves_unedited(ai, browser):
    lines = [line async for line in fill(ai)]
    assert not [line for line in lines if "failed" in line]
    reviews = await ai.reviews.list(tenant="demo")
    assert len({review.capability_key for review in reviews}) >= 5
    for listed in reviews:
        assert (await browser.get(f"/reviews/{listed.id}")).status_code == 200, listed.capability_key
        if not listed.manual:
            draft = (await ai.reviews.get(listed.id, tenant="demo")).draft
            schema = next(
                c.output_schema for c in await ai.capabilities(tenant="demo") if c.key == listed.capability_key
            )
            typed = {field.input_name: field.shown(draft.get(field.name)) for field in SchemaForm(schema, draft).fields}
            await browser.submit(f"/reviews/{listed.id}", decision="approve", **typed)
            decided = await ai.reviews.get(listed.id, tenant="demo")
            assert (decided.status, decided.edited) == ("approved", False), listed.capability_key
            assert (await browser.get(f"/reviews/{listed.id}")).status_code == 200
