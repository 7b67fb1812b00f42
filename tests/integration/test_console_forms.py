"""A reviewer sees all of a draft, and a form changes only what was typed into it."""

import pytest

from melmastoon.console.schema_form import SchemaForm
from melmastoon.testing import ScriptedProvider
from tests.support.capabilities import write_capability
from tests.support.console import Browser
from tests.support.engine import HELLO, KEY
from tests.support.http import served

OUTPUT = {"properties": {"reply": {"type": "string"}, "notes": {"type": "array", "items": {"type": "string"}}}}


@pytest.fixture
async def browser(open_ai, tmp_path):
    model = ScriptedProvider()
    gated = write_capability(tmp_path, 'reviewPolicy = { key = "always" }', output={"type": "object", **OUTPUT})
    async with served(await open_ai(providers={"gemini": model}, **gated)) as api, Browser(api) as browser:
        browser.model = model
        yield await browser.enter()


async def held(browser, draft):
    browser.model.answers = [draft]
    return (await browser.api.ai.complete(KEY, HELLO, tenant="acme")).review_id


async def approved(browser, draft, **edits):
    review_id = await held(browser, draft)
    shown = {field.name: field.shown(draft.get(field.name)) for field in SchemaForm(OUTPUT, draft).fields}
    # As a browser sends line ends.
    typed = {f"field.{name}": "\r\n".join(text.splitlines()) for name, text in (shown | edits).items()}
    await browser.submit(f"/reviews/{review_id}", decision="approve", **typed)
    review = await browser.api.ai.reviews.get(review_id, tenant="acme")
    assert review.status == "approved"
    return review


async def test_an_edit_keeps_the_fields_that_the_form_does_not_show(browser):
    review = await approved(browser, {"reply": "Hi", "room": 204}, reply="Hello")
    assert review.output == {"reply": "Hello", "room": 204}


async def test_windows_line_ends_in_a_draft_are_no_edit(browser):
    assert not (await approved(browser, {"reply": "Dear guest,\r\nwelcome."})).edited


def test_an_item_of_several_lines_is_not_edited_as_several_items():
    assert [field.kind for field in SchemaForm(OUTPUT, {"notes": ["a\nb"]}).fields][1] == "json"


async def test_no_part_of_a_draft_is_left_out_in_silence(browser):
    review_id = await held(browser, {"reply": "word " * 2000 + "REFUND", "notes": ["n"] * 201})
    drawn = (await browser.get(f"/reviews/{review_id}")).text.partition('id="decision"')[0]
    assert "REFUND" in drawn
    assert "The first 200 of 201" in drawn
