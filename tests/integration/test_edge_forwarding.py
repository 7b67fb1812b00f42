import asyncio
import contextlib
from datetime import timedelta

import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.providers.registry import Endpoint
from melmastoon_core.access import Actor, Audience
from melmastoon_core.errors import Misconfigured, RateLimited
from melmastoon_core.inference.errors import StreamBroken
from melmastoon_core.inference.provenance import Purpose
from melmastoon_core.inference.requests import InferenceRequest
from melmastoon_core.knowledge.values import Document
from melmastoon_core.sync.contract import CloudUnreachable
from tests.support.capabilities import write_capability
from tests.support.desk import hotel_with, log_of
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, cut_off, down, reply, steps
from tests.support.waiting import until

FROM_CLOUD, FROM_DESK = reply("from the cloud"), reply("local hello")


@pytest.fixture
async def pair(tmp_path):
    """Opens a cloud whose model gives these answers, and a desk."""
    async with contextlib.AsyncExitStack() as stack:

        async def open_pair(*answers, declaration="", cloud=None, **desk):
            folders = write_capability(tmp_path, f"{declaration}\n{WITH_LOCAL_STEP}")
            providers = {"gemini": ScriptedProvider(*answers or [FROM_CLOUD])}
            hotel = await stack.enter_async_context(hotel_with(tmp_path, providers=providers, **folders, **cloud or {}))
            return hotel, await hotel.open_desk(**folders, **desk)

        yield open_pair


def ask(ai, tenant="acme", **options):
    return ai.complete(KEY, HELLO, tenant=tenant, use_cache=False, **options)


async def test_a_forwarded_result_is_readable_offline_and_is_in_the_tenants_log_once(pair):
    hotel, desk = await pair()
    result = await ask(desk, idempotency_key="k")
    assert (result.output, result.provenance.provider, result.provenance.node) == (FROM_CLOUD, "gemini", None)
    await desk.sync.now()
    hotel.line.cut()
    assert await desk.result(result.request_id, tenant="acme") == result == await ask(desk, idempotency_key="k")
    assert await log_of(hotel.cloud) == [result.provenance] == await log_of(desk)
    assert (await desk.audit.verify()).intact


async def test_after_a_silent_cut_one_request_waits_and_the_next_do_not_try_the_cloud(pair):
    hotel, desk = await pair(cloud_patience_ms=1000)
    await desk.sync.now()
    hotel.line.go_silent()
    first, second = await ask(desk), await ask(desk)
    assert first.output == second.output == FROM_DESK
    assert steps(second.provenance) == [("cloud", "connection"), ("local", None)]
    assert (second.provenance.node, second.provenance.fallback) == ("desk-1", True)
    assert desk.container.link().up is False
    hotel.line.restore()

    async def is_forwarded():
        return (await ask(desk)).output == FROM_CLOUD

    await until(is_forwarded)


async def test_an_idle_node_finds_a_silent_cut_by_itself(pair):
    hotel, desk = await pair(cloud_patience_ms=1000, jobs=True)
    await until(lambda: desk.container.link().up)
    hotel.line.go_silent()
    await until(lambda: not desk.container.link().up)


async def test_a_slow_answer_is_not_taken_for_a_dead_link(pair):
    async def slowly(_):
        await asyncio.sleep(2.5)
        return FROM_CLOUD

    _, desk = await pair(slowly, cloud_patience_ms=2000)
    await desk.sync.now()
    assert (await ask(desk)).output == FROM_CLOUD


async def test_a_stream_is_forwarded_and_never_spliced(pair):
    class StopsHalfway(ScriptedProvider):
        async def generate(self, model, request, on_text=None):
            on_text('{"reply": "the first half')
            await asyncio.Event().wait()

    words = reply("line\u2028separated words from the cloud")
    hotel, desk = await pair(words, cut_off('{"reply": "the first half'))
    async with desk.stream(KEY, HELLO, tenant="acme", use_cache=False) as stream:
        assert "".join([text async for text in stream]) == words["reply"]

    async def read(after_text):
        async with desk.stream(KEY, HELLO, tenant="acme", use_cache=False) as stream:
            async for text in stream:
                assert "local" not in text
                after_text()
            await stream.result()

    with pytest.raises(StreamBroken):
        await read(lambda: None)
    hotel.cloud.container.own_endpoints()["gemini"].provider.generate = StopsHalfway().generate
    with pytest.raises(StreamBroken):
        await read(hotel.line.cut)


async def test_the_clouds_refusal_of_a_caller_stands_and_frees_the_key(pair):
    _, desk = await pair(cloud={"requests_per_minute": 1})
    await ask(desk)
    for _ in range(2):
        with pytest.raises(RateLimited):
            await ask(desk, idempotency_key="k", timeout_ms=20_000)
    assert desk.container.link().up


async def test_where_the_cloud_has_no_answer_the_node_tries(pair):
    hotel, desk = await pair(down())
    await desk.sync.now()
    await hotel.cloud.catalog.change(KEY, {"fallbackChain": []}, tenant="acme", platform=True)
    result = await ask(desk)
    assert (result.output, steps(result.provenance)[0]) == (FROM_DESK, ("cloud", "server_error"))


async def test_a_draft_whose_answer_was_lost_is_in_the_inbox_once(pair):
    hotel, desk = await pair(declaration='reviewPolicy = { key = "always" }')
    hotel.line.cut_on_answer_to("forward", saying=b'"result"')
    held = await ask(desk)
    assert held.provenance.node == "desk-1"
    hotel.line.restore()
    await desk.sync.now()
    (review,) = await hotel.cloud.reviews.list(tenant="acme")
    assert await desk.reviews.list(tenant="acme") == []
    await hotel.cloud.reviews.approve(review.id, tenant="acme")
    await desk.sync.now()
    assert (await desk.result(held.request_id, tenant="acme")).output == FROM_CLOUD


async def test_a_lost_draft_is_withdrawn_once_the_desk_has_decided_its_own(pair):
    hotel, desk = await pair(declaration='reviewPolicy = { key = "always" }')
    hotel.line.cut_on_answer_to("forward", saying=b'"result"')
    held = await ask(desk)
    await desk.reviews.approve(held.review_id, tenant="acme")
    assert len(await hotel.cloud.reviews.list(tenant="acme")) == 1
    hotel.line.restore()
    await desk.sync.now()
    assert await hotel.cloud.reviews.list(tenant="acme") == []
    assert (await desk.result(held.request_id, tenant="acme")).output == FROM_DESK


async def test_forwarded_chat_does_not_reach_staff_documents(tmp_path):
    question = {"question": "What is the code of the safe?"}
    async with hotel_with(tmp_path) as hotel:
        secret = Document(id="safe", title="The safe", text="The code of the safe is 4711.")
        await hotel.cloud.knowledge.add([secret], tenant="acme")
        desk = await hotel.open_desk()
        assert "4711" in (await desk.complete("tutor.answer", question, tenant="acme")).output["answer"]
        chat = InferenceRequest(
            actor=Actor("acme", "chat-agent", frozenset()),
            capability_key="tutor.answer",
            inputs=question,
            purpose=Purpose.CHAT,
            audience=Audience.CUSTOMER,
        )
        result = await desk.container.run_inference()(chat)
        assert (result.provenance.node, result.provenance.purpose) == (None, "chat")
        assert "4711" not in repr(result)


async def test_offline_a_guest_gets_the_methods_answer_when_the_edge_model_fails_midway(pair):
    model = Endpoint(ScriptedProvider(cut_off('{"reply": "the first half')), local=True)
    hotel, desk = await pair(
        declaration='edgeModel = "phi-3-mini-4k-instruct"', overrides={"own_endpoints": {"edge": model}}
    )
    hotel.line.cut()
    chat = InferenceRequest(
        actor=Actor("acme", "chat-agent", frozenset()), capability_key=KEY, inputs=HELLO, purpose=Purpose.CHAT
    )
    pieces = []
    result = await desk.container.run_inference()(chat, pieces.append)
    assert (result.output, pieces, steps(result.provenance)[1]) == (FROM_DESK, [], ("edge", "stream_error"))


async def test_nothing_but_provenance_leaves_under_a_ban_or_for_another_tenant(pair):
    hotel, desk = await pair(declaration='reviewPolicy = { key = "always" }')
    await hotel.cloud.tenants.change_policy(tenant="acme", cloud_forbidden=[KEY])
    held, _ = await ask(desk), await ask(desk, tenant="other")
    assert steps(held.provenance)[0] == ("cloud", "cloud_forbidden")
    await desk.sync.now()
    assert b"hello" not in hotel.line.sent
    assert b"/forward" not in hotel.line.sent
    assert b"/handovers" not in hotel.line.sent
    assert (await log_of(hotel.cloud), await log_of(hotel.cloud, "other")) == ([held.provenance], [])
    assert (await desk.sync.status()).unsent_drafts == 0
    await desk.reviews.approve(held.review_id, tenant="acme")


async def test_a_refused_token_leaves_the_desk_working_and_is_named(pair, open_ai):
    hotel, _ = await pair()
    other_cloud = (await open_ai()).container.tokens()
    token = other_cloud.for_staff(Actor("acme", "desk-2", frozenset({"edge"})), timedelta(hours=1))
    desk = await hotel.open_desk("desk-2", cloud_token=token)
    assert (await desk.complete("tutor.answer", {"question": "How do I sync?"}, tenant="acme")).provenance.node
    with pytest.raises(CloudUnreachable, match="refuses MELMASTOON_CLOUD_TOKEN"):
        await desk.sync.now()
    assert "MELMASTOON_CLOUD_TOKEN" in (await desk.sync.status()).last_error
    with pytest.raises(Misconfigured, match="role edge"):
        await hotel.open_desk("desk-3", cloud_token=hotel.api.token("admin"))
