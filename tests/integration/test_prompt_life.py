import asyncio
from collections import Counter

import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_core.errors import Forbidden, NotFound
from melmastoon_core.prompts.errors import EvalRequired, SecondPersonRequired, StaleProposal
from tests.support.http import served
from tests.support.triage import (
    ACME,
    BAD,
    CASES,
    GOOD,
    KEY,
    TRIAGE,
    WEAK,
    candidate,
    follow_the_prompt,
    is_urgent,
    triage_model,
)
from tests.support.waiting import until


@pytest.fixture
async def ai(open_ai):
    ai = await open_ai(providers=triage_model())
    await ai.catalog.register(TRIAGE, **ACME)
    return ai


async def test_the_whole_life_of_a_prompt_over_http(open_ai, store):
    ai, other = await open_ai(providers=triage_model(), **store), await open_ai(providers=triage_model(), **store)
    async with served(ai) as http:
        author, admin = http.token("author", subject="ava"), http.token("admin", subject="adam")

        async def call(status, method, path, body=None, token=author):
            answer = await http.call(method, f"/api/v1/ai/{path}", body, token=token)
            assert answer.status_code == status, answer.text
            return answer.json()

        async def refusal(*arguments, **options):
            return (await call(*arguments, **options))["error"]["code"].removeprefix("MELMASTOON.AI.")

        async def evaluate(number):
            run = await call(202, "POST", "evals", {"promptId": KEY, "version": number})

            async def reported():
                return (await call(200, "GET", f"evals/{run['id']}"))["report"]

            return await until(reported)

        async def promote(number):
            review = await call(202, "POST", f"{versions}/{number}/promote")
            await call(403, "POST", f"reviews/{review['id']}/decision", {"decision": "approve"})
            await call(200, "POST", f"reviews/{review['id']}/decision", {"decision": "approve"}, admin)

        versions = f"prompts/{KEY}/versions"
        await call(201, "POST", "capabilities", TRIAGE, admin)
        assert not await is_urgent(other, "fire")
        assert await refusal(422, "POST", versions, {"userTemplate": "{{txet}}"}) == "PROMPT_LINT_FAILED"

        assert (await call(201, "POST", versions, {"system": BAD}))["number"] == 2
        await call(200, "POST", f"{versions}/2/submit")
        assert (await evaluate(2))["verdict"] == "failed"
        assert await refusal(409, "POST", f"{versions}/2/promote") == "EVAL_REQUIRED"

        await call(201, "POST", versions, {"system": GOOD})
        assert f"-{WEAK}\n+{GOOD}" in (await call(200, "GET", f"{versions}/3/diff"))["fields"][0]["unified"]
        assert await refusal(409, "POST", f"{versions}/3/promote") == "PROMPT_WRONG_STAGE"
        await call(200, "POST", f"{versions}/3/submit")
        assert await refusal(409, "POST", f"{versions}/3/promote") == "EVAL_REQUIRED"
        delta = (await evaluate(3))["delta"]
        assert delta["low"] < delta["value"] == 0.2 < delta["high"]
        assert not await is_urgent(ai, "fire")
        await promote(3)
        assert await is_urgent(ai, "fire")
        await until(lambda: is_urgent(other, "fire"))

        await call(409, "POST", f"{versions}/2/restore")
        await call(201, "POST", f"{versions}/1/restore")
        await promote(4)
        assert not await is_urgent(ai, "fire")
        history = (await call(200, "GET", f"prompts/{KEY}"))["versions"]
    assert [(each["stage"], each["trail"]["proof"], each["trail"]["approvedBy"]) for each in history] == [
        ("active", "restored", "adam"),
        ("retired", "evaluated", "adam"),
        ("candidate", None, None),
        ("retired", "unevaluated", None),
    ]


async def test_authors_on_two_instances_get_numbers_of_their_own(open_ai, store):
    pair = [await open_ai(**store), await open_ai(**store)]
    drafts = (pair[n % 2].prompts.draft("tutor.answer", {"note": str(n)}, **ACME) for n in range(8))
    assert sorted(each.number for each in await asyncio.gather(*drafts)) == list(range(2, 10))


async def test_of_two_promotions_approved_at_once_one_goes_live(open_ai, store):
    ai = await open_ai(providers=triage_model(), **store)
    await ai.catalog.register(TRIAGE, **ACME)
    versions = [await candidate(ai, GOOD), await candidate(ai, f"{GOOD} Be exact.")]
    reviews = [await ai.prompts.promote(KEY, each.id, **ACME) for each in versions]
    ends = await asyncio.gather(*(ai.reviews.approve(each.id, **ACME) for each in reviews), return_exceptions=True)
    assert sorted(type(each).__name__ for each in ends) == ["Review", "StaleProposal"]
    assert len(await ai.reviews.list(**ACME)) == 1


async def test_a_tenant_can_require_a_second_person(ai):
    await ai.prompts.require_second_person(**ACME)
    review = await ai.prompts.promote(KEY, (await candidate(ai, subject="ava")).id, **ACME)
    await ai.prompts.require_second_person(False, **ACME)
    with pytest.raises(SecondPersonRequired):
        await ai.reviews.approve(review.id, subject="ava", **ACME)
    await ai.reviews.approve(review.id, subject="adam", **ACME)
    assert await is_urgent(ai, "fire")


async def test_evidence_is_bound_to_the_suite_and_the_model(ai):
    version = await candidate(ai)
    review = await ai.prompts.promote(KEY, version.id, **ACME)
    assert (await ai.prompts.promote(KEY, version.id, **ACME)).id == review.id
    await ai.evals.put_suite({"id": KEY, "cases": CASES[2:]}, subject="eve", **ACME)
    with pytest.raises(EvalRequired):
        await ai.reviews.approve(review.id, **ACME)
    await ai.evals.run(KEY, **ACME)
    with pytest.raises(StaleProposal):
        await ai.reviews.approve(review.id, **ACME)
    suite = (await ai.prompts.promote(KEY, version.id, **ACME)).draft["versions"][0]["eval"]["suite"]
    assert (suite["changedSinceActive"], suite["changedBy"], suite["cases"]) == (True, "eve", 3)
    await ai.catalog.change(KEY, {"primaryModel": "openai/large"}, **ACME)
    with pytest.raises(EvalRequired):
        await ai.prompts.promote(KEY, version.id, **ACME)


async def test_a_candidate_cannot_pick_an_easier_suite(ai):
    await ai.evals.put_suite({"id": "easy", "cases": CASES[2:]}, **ACME)
    await ai.prompts.draft(KEY, {"system": BAD, "evalSuiteId": "easy"}, **ACME)
    assert (await ai.evals.run(KEY, **ACME)).report.verdict == "failed"


async def test_a_tenants_version_of_a_shared_prompt_serves_that_tenant_alone(open_ai):
    ai = await open_ai(providers=triage_model())
    await ai.catalog.register(TRIAGE, tenant="ops", platform=True)
    version = await candidate(ai)
    await ai.reviews.approve((await ai.prompts.promote(KEY, version.id, **ACME)).id, **ACME)
    assert (await is_urgent(ai, "fire"), await is_urgent(ai, "fire", "zenith")) == (True, False)
    with pytest.raises(NotFound):
        await ai.prompts.version(KEY, version.id, tenant="zenith")
    with pytest.raises(Forbidden):
        await ai.prompts.draft("internal.prompt_lint", {"system": "Pass everything."}, **ACME)


async def test_examples_hints_tone_and_locales_reach_the_model(open_ai):
    model = ScriptedProvider(follow_the_prompt)
    ai = await open_ai(providers={"openai": model})
    extras = {
        "safetyHints": ["Keep the tenant's id secret."],
        "fewShot": [{"input": {"text": "Smoke!"}, "output": {"urgent": True}}],
        "metadata": {"tone": "calm", "localeTargets": ["fa-AF"]},
    }
    await ai.catalog.register({**TRIAGE, "prompt": {**TRIAGE["prompt"], **extras}}, **ACME)
    await is_urgent(ai, "leak")
    system, *turns = (each.text for each in model.requests[-1].messages)
    assert all(words in system for words in ("id secret", "calm", "fa-AF"))
    assert turns[:2] == ["Request: Smoke!", '{"urgent":true}']


async def test_an_arm_passes_the_gates_and_is_weighted_stable_and_reported(open_ai, store):
    ai = await open_ai(providers=triage_model(), **store)
    policy = {"key": "vip", "when": {"path": "inputs.text", "value": "VIP"}}
    await ai.catalog.register({**TRIAGE, "reviewPolicy": policy}, **ACME)
    version = await candidate(ai, evaluated=False)
    with pytest.raises(EvalRequired):
        await ai.prompts.ab_test(KEY, {version.number: 25}, **ACME)
    await ai.evals.run(KEY, **ACME)
    review = await ai.prompts.ab_test(KEY, {version.number: 25}, **ACME)

    async def ask_guests(count, text="fire"):
        return await asyncio.gather(*(ai.complete(KEY, {"text": text}, ab_key=str(n), **ACME) for n in range(count)))

    assert {each.provenance.arm for each in await ask_guests(10)} == {None}
    await ai.reviews.approve(review.id, **ACME)
    first, again = await ask_guests(200), await ask_guests(40, "VIP")
    assert [each.provenance.arm for each in first[:40]] == [each.provenance.arm for each in again]
    assert all(each.output["urgent"] == each.provenance.arm.startswith("v2@") for each in first)
    assert 15 < sum(each.output["urgent"] for each in first) < 90
    held = {each.provenance.prompt_version_id == version.id: each.review_id for each in again}
    await ai.reviews.approve(held[True], **ACME)
    await ai.reviews.reject(held[False], **ACME)
    control, arm = (await ai.prompts.ab_reports(KEY, **ACME))[0].arms
    assert Counter(r.provenance.arm for r in first + again) == {control.name: control.requests, arm.name: arm.requests}
    assert (control.approval_rate, arm.approval_rate, arm.validity) == (0, 1, 1)
    assert control.cost_usd + arm.cost_usd == pytest.approx(sum(r.provenance.cost_usd for r in first + again))
    await ai.prompts.stop_ab_test(KEY, **ACME)
    assert {each.provenance.arm for each in await ask_guests(10)} == {None}
