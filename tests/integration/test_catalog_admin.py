import pytest

from melmastoon.testing import ManualClock, ScriptedProvider
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput, NotFound
from melmastoon_core.reviews.review import ReviewClosed
from tests.support.http import served
from tests.support.triage import ACME, GOOD, KEY, TRIAGE, follow_the_prompt, is_urgent, triage_model

DRAFT = {
    **TRIAGE,
    "displayName": "Triage",
    "primaryModel": "gemini-1.5-flash",
    "fallbackChain": [],
    "reviewPolicy": None,
    "latencyTargetMs": 800,
    "costClass": "L",
}


def assistant(*drafts):
    waiting = list(drafts)

    def answer(request):
        return waiting.pop(0) if "register_assist" in request.output_format.name else follow_the_prompt(request)

    return {"openai": ScriptedProvider(answer)}


async def test_a_definition_that_could_not_run_is_refused_at_its_field(ai):
    faults = [
        ({"key": "internal.mine"}, "key"),
        ({"key": "openai.chat"}, "key"),
        ({"key": "Has Spaces"}, "key"),
        ({"primaryModel": "nobody/model"}, "primaryModel"),
        ({"primaryModel": "local/extractive"}, "primaryModel"),
        ({"fallbackChain": "claude-sonnet"}, "fallbackChain"),
        ({"fallbackChain": ["manual", "claude-sonnet"]}, "fallbackChain.0"),
        ({"reviewPolicy": {"key": "a", "when": {"path": "output.urgnet"}}}, "reviewPolicy.when.path"),
        ({"reviewPolicy": {"key": "a", "when": {"path": "output.urgent", "value": "true"}}}, "reviewPolicy.when.value"),
        ({"reviewPolicy": {"key": "a", "timeoutHours": 1e30}}, "reviewPolicy.timeoutHours"),
        ({"retrieval": {"namespaces": ["a b"], "query": "text"}}, "retrieval.namespaces"),
        ({"inputSchema": {"properties": {"text": {"x-media": True}}}}, "inputSchema"),
        ({"prompt": {"system": "Sort\u202e it.", "userTemplate": "{{text}}"}}, "system"),
        ({"example": {}}, "example.text"),
        ({"outputSchema": {"required": "urgent"}}, "outputSchema"),
    ]
    async with served(ai) as http:
        for change, path in faults:
            answer = await http.call("POST", "/api/v1/ai/capabilities", {**TRIAGE, **change})
            assert (answer.status_code, answer.json()["error"]["errors"][0]["path"]) == (422, path)
        assert (
            await http.call("POST", "/api/v1/ai/capabilities", {**TRIAGE, "key": "tutor.answer"})
        ).status_code == 409
        assert (await http.call("GET", f"/api/v1/ai/capabilities/{KEY}")).status_code == 404


async def test_a_row_changes_at_once_and_only_for_its_owner(open_ai, store):
    ai = await open_ai(providers=triage_model(), **store)
    await ai.catalog.register(TRIAGE, **ACME)
    await ai.catalog.change(KEY, {"reviewPolicy": {"key": "always"}}, **ACME)
    assert (await ai.complete(KEY, {"text": "leak"}, **ACME)).status == "pending_review"
    await ai.catalog.change(KEY, {"reviewPolicy": None}, **ACME)
    assert await is_urgent(ai, "leak")
    with pytest.raises(InvalidInput):
        await ai.catalog.change(KEY, {"promptId": "tutor.answer"}, **ACME)
    with pytest.raises(Forbidden):
        await ai.catalog.change("tutor.answer", {"timeoutMs": 5}, **ACME)
    with pytest.raises(InvalidInput):
        await ai.catalog.change("internal.capability_register_assist", {"reviewPolicy": None}, platform=True, **ACME)


async def test_an_operator_can_change_every_built_in_row(ai):
    for row in await ai.capabilities(**ACME):
        assert (await ai.catalog.change(row.key, {"timeoutMs": 9000}, platform=True, **ACME)).timeout_ms == 9000


async def test_removing_and_registering_is_no_way_round_the_gates(open_ai):
    ai = await open_ai(providers=triage_model())
    await ai.catalog.register(TRIAGE, **ACME)
    await ai.catalog.remove(KEY, **ACME)
    with pytest.raises(NotFound):
        await is_urgent(ai, "leak")
    with pytest.raises(Conflict, match="removed"):
        await ai.catalog.register({**TRIAGE, "prompt": {**TRIAGE["prompt"], "system": GOOD}}, **ACME)
    await ai.catalog.register(TRIAGE, **ACME)
    assert await is_urgent(ai, "leak")


async def test_an_approved_draft_runs_at_once_on_the_model_that_is_there(open_ai, store):
    unsound = {**DRAFT, "prompt": {"system": "Sort {{text}}.", "userTemplate": "{{text}}"}}
    ai = await open_ai(providers=assistant(unsound, DRAFT), **store)
    review = await ai.catalog.draft("Say whether a request is urgent.", **ACME)
    assert (review.kind, review.policy_key, review.draft) == ("registration", "capability.register", DRAFT)
    with pytest.raises(NotFound):
        await is_urgent(ai, "leak")
    await ai.reviews.approve(review.id, **ACME)
    assert await is_urgent(ai, "leak")
    assert (await ai.evals.run(KEY, **ACME)).total == len(DRAFT["evalCases"])


async def test_a_draft_is_rejected_after_seven_days(open_ai):
    clock = ManualClock()
    ai = await open_ai(providers=assistant(DRAFT), overrides={"clock": clock})
    review = await ai.catalog.draft("Say whether a request is urgent.", **ACME)
    clock.advance(days=6.9)
    assert (await ai.reviews.get(review.id, **ACME)).status == "pending"
    clock.advance(days=0.1)
    with pytest.raises(ReviewClosed):
        await ai.reviews.approve(review.id, **ACME)
    assert KEY not in [each.key for each in await ai.capabilities(**ACME)]
