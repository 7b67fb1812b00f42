import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_core.errors import MelmastoonError
from tests.support.capabilities import folder_of

ROOM = {"roomType": "Double", "amenities": ["balcony"]}
GREETING = {"text": "Hello {{name}}", "targetLocale": "fr"}
MANAGER = {"tenant": "acme", "subject": "manager"}
CASES = [
    ("content.description", ROOM, {"description": "It has a balcony."}, {"description": "It has a pool."}),
    ("content.translate", GREETING, {"text": "Bonjour {{name}}"}, {"text": "Bonjour {{nom}}"}),
]


@pytest.mark.parametrize(("key", "inputs", "good", "bad"), CASES)
async def test_every_answer_waits_for_approval(open_ai, key, inputs, good, bad):
    ai = await open_ai(providers={"gemini": ScriptedProvider(good)})
    for _ in range(2):
        held = await ai.complete(key, inputs, tenant="acme")
        assert (held.status, held.output) == ("pending_review", None)
        await ai.reviews.approve(held.review_id, **MANAGER)
        assert good.items() <= (await ai.result(held.request_id, tenant="acme")).output.items()


@pytest.mark.parametrize(("key", "inputs", "good", "bad"), CASES)
async def test_a_bad_answer_goes_to_a_person_who_is_held_to_the_same_rules(open_ai, key, inputs, good, bad):
    ai = await open_ai(providers={"gemini": ScriptedProvider(bad)})
    held = await ai.complete(key, inputs, tenant="acme")
    assert (await ai.reviews.get(held.review_id, **MANAGER)).draft is None
    with pytest.raises(MelmastoonError, match="does not fit"):
        await ai.reviews.approve(held.review_id, output=bad, **MANAGER)
    await ai.reviews.approve(held.review_id, output=good, **MANAGER)
    assert good.items() <= (await ai.result(held.request_id, tenant="acme")).output.items()


async def test_deepl_translates_when_the_model_loses_a_placeholder(open_ai):
    deepl = ScriptedProvider({"text": "Bonjour {{name}}"})
    ai = await open_ai(providers={"gemini": ScriptedProvider({"text": "Bonjour"}), "deepl": deepl})
    held = await ai.complete("content.translate", GREETING, tenant="acme")
    assert deepl.requests[0].task == {**GREETING, "format": "text"}
    assert (await ai.reviews.get(held.review_id, **MANAGER)).draft == {"text": "Bonjour {{name}}", "locale": "fr"}


@pytest.mark.parametrize("key", ["content.description", "content.translate"])
async def test_with_no_model_the_example_and_every_eval_case_become_a_task(ai, key):
    folder = folder_of(ai, key)
    for inputs in [folder.capability.example, *(case.inputs for case in folder.eval_suite().cases)]:
        assert (await ai.complete(key, inputs, tenant="acme")).status == "pending_review"
