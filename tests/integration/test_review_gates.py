import asyncio
import hmac
import json
from base64 import b64encode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from melmastoon.testing import ManualClock, ScriptedProvider
from melmastoon.wiring.governance import REVIEW_WEBHOOK
from melmastoon_core.errors import InvalidInput, TimedOut
from melmastoon_core.reviews.review import ReviewClosed
from tests.support.capabilities import write_capability
from tests.support.http import served
from tests.support.waiting import until

ALWAYS = 'reviewPolicy = { key = "always", timeoutHours = 4 }'
DRAFT = {"reply": "the held words"}
PHOTO_IN = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "photo": {"type": "object", "x-media": True}},
}


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def gated(open_ai, tmp_path, clock):
    def open_gated(declaration=ALWAYS, **settings):
        folders = write_capability(tmp_path, declaration, inputs=PHOTO_IN)
        return open_ai(providers={"gemini": ScriptedProvider(DRAFT)}, overrides={"clock": clock}, **folders, **settings)

    return open_gated


def hold(ai, **inputs):
    return ai.complete("test.echo", {"text": "hi", **inputs}, tenant="acme")


async def test_an_edit_must_pass_the_schema_and_shows_in_provenance(gated, store):
    ai = await gated(**store)
    held = await hold(ai)
    with pytest.raises(InvalidInput, match=r"output\.reply"):
        await ai.reviews.approve(held.review_id, output={"reply": 7}, tenant="acme")
    await ai.reviews.approve(held.review_id, output={"reply": "better"}, reason="tone", tenant="acme", subject="mina")
    result = await ai.result(held.request_id, tenant="acme")
    decision = result.provenance.decision
    assert (result.output, result.provenance.cost_usd) == ({"reply": "better"}, 0)
    assert (decision.about, decision.by, decision.edited) == (held.provenance.id, "mina", True)
    assert result.provenance.output_hash != held.provenance.output_hash
    review = await ai.reviews.get(held.review_id, tenant="acme")
    assert (review.draft, review.output, review.reason) == (DRAFT, {"reply": "better"}, "tone")
    assert [each.id for each in await ai.reviews.list(status="approved", tenant="acme")] == [review.id]


async def test_of_simultaneous_decisions_on_two_instances_one_wins(gated, store):
    first, second = await gated(**store), await gated(**store)
    held = await hold(first)
    async with served(first) as a, served(second) as b:
        path = f"/api/v1/ai/reviews/{held.review_id}/decision"
        calls = [(a, "approve"), (b, "reject"), (a, "reject"), (b, "approve")]
        answers = await asyncio.gather(*(http.call("POST", path, {"decision": word}) for http, word in calls))
    assert sorted(each.status_code for each in answers) == [200, 409, 409, 409]
    won = next(each.json()["status"] for each in answers if each.status_code == 200)
    result = await first.result(held.request_id, tenant="acme")
    assert (result.status, result.output) == (("completed", DRAFT) if won == "approved" else ("rejected", None))


async def test_a_late_decision_loses_before_the_expiry_job_has_run(gated, clock):
    ai = await gated()
    held = await hold(ai)
    clock.advance(hours=4)
    assert await ai.reviews.list(tenant="acme") == []
    with pytest.raises(ReviewClosed, match="deadline"):
        await ai.reviews.approve(held.review_id, tenant="acme")
    assert (await ai.result(held.request_id, tenant="acme")).status == "rejected"


async def test_another_process_expires_what_it_finds_in_the_store(gated, store, clock):
    held = await hold(await gated(**store))
    clock.advance(hours=5)
    later = await gated(**store, jobs=True)
    await until(lambda: later.reviews.list(status="expired", tenant="acme"))
    result = await later.result(held.request_id, tenant="acme")
    assert (result.status, result.output, result.provenance.decision.outcome) == ("rejected", None, "expired")


async def test_a_caller_can_await_a_decision_made_elsewhere(gated, tmp_path):
    first, second = await gated(data_dir=tmp_path), await gated(data_dir=tmp_path)
    held = await hold(first)
    with pytest.raises(TimedOut):
        await first.reviews.wait(held.request_id, tenant="acme", timeout_s=0.01)
    waiting = asyncio.create_task(first.reviews.wait(held.request_id, tenant="acme", timeout_s=30))
    await second.reviews.approve(held.review_id, tenant="acme")
    assert (await waiting).output == DRAFT


async def test_only_unedited_approvals_count_towards_the_first_n(gated, store):
    ai = await gated('reviewPolicy = { key = "first", first = 1, per = ["inputs.text"] }', **store)
    await ai.reviews.reject((await hold(ai)).review_id, tenant="acme")
    await ai.reviews.approve((await hold(ai)).review_id, output={"reply": "mended"}, tenant="acme")
    await ai.reviews.approve((await hold(ai)).review_id, tenant="acme")
    assert (await hold(ai)).output == DRAFT
    assert (await hold(ai, text="another key")).status == "pending_review"


@pytest.mark.parametrize("rule", ['op = "eq", value = "vip"', 'op = "in", value = ["vip"]'])
async def test_a_condition_on_a_field_that_is_left_out_holds_the_output(gated, rule):
    ai = await gated(f'reviewPolicy = {{ key = "vip", when = {{ path = "inputs.text", {rule} }} }}')
    assert (await hold(ai)).status == "completed"
    assert (await ai.complete("test.echo", {}, tenant="acme")).status == "pending_review"


async def test_a_manual_task_needs_an_output(gated):
    ai = await gated('primaryModel = "manual"')
    held = await hold(ai)
    with pytest.raises(InvalidInput, match="no draft"):
        await ai.reviews.approve(held.review_id, tenant="acme")
    await ai.reviews.approve(held.review_id, output={"reply": "typed"}, tenant="acme")
    assert (await ai.result(held.request_id, tenant="acme")).output == {"reply": "typed"}


async def test_a_photo_goes_at_the_decision_and_the_rest_after_retention(gated, store, clock):
    ai = await gated(**store)
    held = await hold(ai, photo={"mimeType": "image/png", "data": "UEhPVE8="})
    assert (await ai.reviews.get(held.review_id, tenant="acme")).inputs["photo"]["data"] == "UEhPVE8="
    await ai.reviews.reject(held.review_id, reason="blurred", tenant="acme")
    await ai.container.erase_reviewed()()
    assert (await ai.reviews.get(held.review_id, tenant="acme")).inputs["photo"]["data"] == ""
    clock.advance(days=31)
    await ai.container.erase_reviewed()()
    review = await ai.reviews.get(held.review_id, tenant="acme")
    assert (review.inputs, review.draft, review.reason) == (None, None, "blurred")


async def test_the_webhook_is_signed_retried_and_carries_no_content(gated, clock):
    secret, statuses, posts = "s" * 32, [503], []

    async def receive(request):
        posts.append((request.headers, await request.read()))
        return web.Response(status=statuses.pop() if statuses else 204)

    app = web.Application()
    app.router.add_post("/hook", receive)
    async with TestServer(app) as server:
        ai = await gated(review_webhook_url=str(server.make_url("/hook")), review_webhook_secret=secret, jobs=True)
        held = await hold(ai, text="private words")
        clock.advance(hours=3.1)
        await until(lambda: len(posts) == 3)
        await ai.reviews.reject(held.review_id, reason="quotes the held words", tenant="acme")
        await until(lambda: len(posts) == 4)
    assert [json.loads(body)["type"].split(".")[-2] for _, body in posts] == [
        "opened",
        "opened",
        "expiring",
        "rejected",
    ]
    for headers, body in posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert (
            headers["webhook-signature"] == "v1," + b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
        )
        assert b"words" not in body


async def test_a_webhook_that_nobody_posts_to_any_more_is_forgotten(gated, store, clock):
    ai = await gated(**store)
    events = ai.container.events()

    async def never(_):
        await asyncio.Event().wait()

    await events.subscribe(REVIEW_WEBHOOK, never, prefix="melmastoon.ai_orchestrator.review.")
    await hold(ai)
    topic = f"events.{REVIEW_WEBHOOK}"
    await ai.container.background().stop(topic)
    clock.advance(days=6)
    await events.end_if_abandoned(REVIEW_WEBHOOK, clock.now())
    assert await ai.container.outbox().waiting(topic, 1)

    async def is_forgotten():
        return not events.any_subscriber and not await ai.container.outbox().waiting(topic, 1)

    clock.advance(days=2)
    await gated(**store, jobs=True)
    await until(is_forgotten)
