import asyncio

import pytest

from melmastoon import Document
from melmastoon.testing import ManualClock, ScriptedProvider
from melmastoon_adapters.memory import cache
from melmastoon_core.inference.errors import ChainExhausted
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, down, engine, reply
from tests.support.waiting import until


def ask(ai, tenant="acme", **options):
    return ai.complete(KEY, HELLO, tenant=tenant, **options)


async def test_a_hit_is_free_and_has_a_record_of_its_own(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=[reply("one"), reply("two")])
    first = await ask(ai)
    first.output["reply"] = "changed by the caller"
    hit = await ask(ai)
    assert hit.output == reply("one")
    assert (hit.provenance.cache_hit, hit.provenance.cost_usd) == (True, 0)
    assert (hit.provenance.cached_from, hit.provenance.model) == (first.provenance.id, first.provenance.model)
    assert (await ask(ai, use_cache=False)).output == reply("two")


async def test_another_tenant_misses_and_its_digests_differ(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=[reply("one"), reply("two")])
    mine, theirs = await ask(ai), await ask(ai, "other")
    assert theirs.output == reply("two")
    assert mine.provenance.input_hash != theirs.provenance.input_hash


async def test_an_entry_expires(open_ai, tmp_path):
    clock = ManualClock()
    declared = "cachePolicy = { ttlSeconds = 60 }"
    ai, _ = await engine(open_ai, tmp_path, declared, gemini=[reply("one"), reply("two")], overrides={"clock": clock})
    await ask(ai)
    clock.advance(seconds=61)
    assert (await ask(ai)).output == reply("two")


async def test_bad_output_is_not_cached(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=["{broken", "{broken", reply("good")])
    with pytest.raises(ChainExhausted):
        await ask(ai)
    assert (await ask(ai)).output == reply("good")


async def test_a_fallbacks_answer_after_a_failure_is_not_cached(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[down(), reply("good")])
    assert (await ask(ai)).provenance.local
    assert (await ask(ai)).output == reply("good")


async def test_held_output_leaves_by_no_twin_and_no_cache(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, 'reviewPolicy = { key = "always" }', gemini=[reply("secret")])
    results = [*await asyncio.gather(ask(ai), ask(ai)), await ask(ai)]
    assert {(result.status, result.output) for result in results} == {("pending_review", None)}
    assert len(gemini.requests) == 3


async def test_concurrent_twins_share_one_call(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[lambda _: asyncio.sleep(0.05, reply("one"))])
    results = await asyncio.gather(*(ask(ai) for _ in range(20)))
    assert len(gemini.requests) == 1
    assert len({result.provenance.id for result in results}) == 20


async def test_twins_go_on_when_the_first_is_cancelled(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[lambda _: asyncio.Event().wait(), reply("two")])
    first, twin = asyncio.create_task(ask(ai)), asyncio.create_task(ask(ai))
    await until(lambda: gemini.requests)
    first.cancel()
    assert (await twin).output == reply("two")


async def test_a_changed_document_is_not_answered_from_the_cache(open_ai):
    gemini = ScriptedProvider({"answer": "At seven.", "sources": [1]}, {"answer": "At eight.", "sources": [1]})
    ai = await open_ai(providers={"gemini": gemini})
    answers = []
    for hour in ("seven", "seven", "eight"):
        await ai.knowledge.add([Document(id="a", title="Meals", text=f"Porridge is served at {hour}.")], tenant="acme")
        answers.append((await ai.complete("tutor.answer", {"question": "Porridge?"}, tenant="acme")).output["answer"])
    assert answers == ["At seven.", "At seven.", "At eight."]


async def test_the_memory_cache_is_bounded():
    store = cache.MemoryCache(ManualClock())
    value = bytes(cache.MAX_BYTES // 10)
    for key in range(30):
        await store.put(str(key), value, 60)
    assert [key for key in range(30) if await store.get(str(key))] == list(range(21, 30))
