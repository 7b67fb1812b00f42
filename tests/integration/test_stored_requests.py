"""Idempotency keys, the queue, retention and events: what outlives a request."""

import asyncio
from datetime import timedelta

import pytest

from melmastoon import ProvenanceMissing, require_provenance
from melmastoon.testing import ManualClock, ScriptedProvider
from melmastoon_adapters.codec import to_wire
from melmastoon_core.errors import NotFound
from melmastoon_core.inference.errors import ChainExhausted, IdempotencyConflict, RequestInProgress
from melmastoon_core.inference.ports import Claim
from tests.support.capabilities import write_capability
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, down, engine, reply
from tests.support.waiting import until

QUEUE = 'fallbackChain = ["queue"]'


def ask(ai, inputs=HELLO, tenant="acme", **options):
    return ai.complete(KEY, inputs, tenant=tenant, use_cache=False, **options)


async def test_a_key_replays_for_a_day_to_its_own_tenant_and_subject(open_ai, tmp_path, store):
    clock, answers = ManualClock(), [reply(str(n)) for n in range(4)]
    ai, _ = await engine(open_ai, tmp_path, gemini=answers, overrides={"clock": clock}, **store)
    first = await ask(ai, idempotency_key="k")
    clock.advance(hours=23)
    assert await ask(ai, idempotency_key="k") == first
    with pytest.raises(IdempotencyConflict):
        await ask(ai, {"text": "another"}, idempotency_key="k")
    assert (await ask(ai, idempotency_key="k", tenant="other")).output == reply("1")
    assert (await ask(ai, idempotency_key="k", subject="someone")).output == reply("2")
    clock.advance(hours=2)
    assert (await ask(ai, idempotency_key="k")).output == reply("3")


async def test_one_key_on_two_instances_at_once_runs_once(open_ai, tmp_path, store):
    slow = [lambda _: asyncio.sleep(0.1, reply("hi"))]
    (one, first), (two, second) = [await engine(open_ai, tmp_path, gemini=slow, **store) for _ in range(2)]
    results = await asyncio.gather(*(ask(ai, idempotency_key="k") for ai in (one, two) * 3))
    assert len({result.request_id for result in results}) == 1
    assert len(first.requests + second.requests) == 1


async def test_a_failure_frees_its_key(open_ai, tmp_path, store):
    ai, _ = await engine(open_ai, tmp_path, gemini=[down(), reply("hi")], **store)
    with pytest.raises(ChainExhausted):
        await ask(ai, idempotency_key="k")
    assert (await ask(ai, idempotency_key="k")).output == reply("hi")


async def test_the_key_of_a_request_that_died_is_free_after_its_deadline(open_ai, tmp_path, store):
    clock = ManualClock()
    ai, _ = await engine(open_ai, tmp_path, gemini=[reply("hi")], overrides={"clock": clock}, **store)
    await ask(ai, idempotency_key="probe")
    keys, until_then = ai.container.idempotency_keys(), clock.now() + timedelta(seconds=40)
    scope = {"tenant_id": "acme", "subject": "library", "request_id": "dead", "running_until": until_then}
    digest = (await keys.claim(Claim(key="probe", body_digest="", **scope))).body_digest
    await keys.claim(Claim(key="k", body_digest=digest, **scope))
    with pytest.raises(RequestInProgress):
        await ask(ai, idempotency_key="k", timeout_ms=100)
    clock.advance(seconds=41)
    assert (await ask(ai, idempotency_key="k")).output == reply("hi")


async def test_a_replay_of_held_output_is_still_held(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, 'reviewPolicy = { key = "always" }', gemini=[reply("secret")])
    first, again = [await ask(ai, idempotency_key="k") for _ in range(2)]
    assert (again.review_id, again.output) == (first.review_id, None)


async def test_a_queued_request_completes_once_a_model_is_there(open_ai, tmp_path, store):
    (offline,) = await engine(open_ai, tmp_path, QUEUE, **store)
    queued = await ask(offline)
    await offline.container.run_queued()()
    assert [record.status async for record in offline.audit.records(tenant="acme")] == ["queued"]
    online, gemini = await engine(open_ai, tmp_path, QUEUE, gemini=[reply("late")], jobs=True, **store)

    async def finished():
        return (await online.result(queued.request_id, tenant="acme")).output

    assert await until(finished) == reply("late")
    await online.container.run_queued()()
    assert len(gemini.requests) == 1


async def test_a_request_that_stays_queued_past_retention_fails_openly(open_ai, tmp_path):
    clock = ManualClock()
    (ai,) = await engine(open_ai, tmp_path, QUEUE, overrides={"clock": clock})
    queued = await ask(ai)
    clock.advance(days=31)
    await ai.container.retention()()
    await ai.container.run_queued()()
    assert (await ai.result(queued.request_id, tenant="acme")).status == "failed"


async def test_retention_erases_content_by_each_tenants_period_and_keeps_the_record(open_ai, tmp_path, store):
    clock = ManualClock()
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, overrides={"clock": clock}, **store)
    await ai.tenants.change_policy(tenant="acme", retention_days=2)
    mine, theirs = await asyncio.gather(*(ask(ai) for _ in range(600))), await ask(ai, tenant="other")
    clock.advance(days=3)
    await ai.container.retention()()
    for result in (mine[0], mine[-1]):
        with pytest.raises(NotFound):
            await ai.result(result.request_id, tenant="acme")
    assert (await ai.result(theirs.request_id, tenant="other")).output
    assert (await ai.audit.verify()).records == 601


async def test_a_nul_in_one_request_harms_neither_it_nor_its_neighbours(open_ai, tmp_path, store):
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **store)
    results = await asyncio.gather(*(ask(ai, {"text": text}) for text in ("a", "b\x00c", "d")))
    stored = [(await ai.result(result.request_id, tenant="acme")).output for result in results]
    assert stored == [reply("local a"), reply("local b\x00c"), reply("local d")]


async def test_media_reaches_the_model_as_an_attachment_and_is_not_kept(open_ai, tmp_path):
    inputs = {"type": "object", "properties": {"photo": {"type": "object", "x-media": True}}}
    gemini, data = ScriptedProvider(reply("seen")), "UEhPVE9NQVJLRVI="
    folder = write_capability(tmp_path, inputs=inputs, template="Look: {{photo}}")
    ai = await open_ai(providers={"gemini": gemini}, data_dir=tmp_path / "data", **folder)
    await ask(ai, {"photo": {"mimeType": "image/png", "data": data}})
    message = gemini.requests[0].messages[-1]
    assert (message.media[0].data, data in message.text) == (data, False)
    assert not any(data.encode() in path.read_bytes() for path in (tmp_path / "data").glob("*.db*"))


async def test_the_event_is_the_record_and_waits_for_its_subscriber(open_ai, tmp_path, store):
    (host,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **store)
    seen, failures = [], [RuntimeError("not yet")]

    async def subscriber(event):
        if len(seen) == 1 and failures:
            raise failures.pop()
        seen.append(event)

    await host.events.subscribe("billing", subscriber, prefix="melmastoon.ai_orchestrator.inference.")
    (server,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **store)
    results = await asyncio.gather(*(ask(server, {"text": "MARKER"}) for _ in range(3)))
    await until(lambda: len(seen) == 3)
    assert {event.name for event in seen} == {"melmastoon.ai_orchestrator.inference.completed.v1"}
    assert [event.payload for event in seen] == [to_wire(result.provenance) for result in results]
    assert "MARKER" not in repr(seen)


async def test_the_guard_wants_the_provenance_of_the_same_tenant(open_ai, tmp_path):
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP)
    result = await ask(ai)
    require_provenance(result, tenant_id="acme")
    require_provenance(to_wire(result))
    for artifact, tenant in [({"text": "x"}, None), ({"provenance": {"id": "1"}}, None), (result, "other")]:
        with pytest.raises(ProvenanceMissing) as raised:
            require_provenance(artifact, tenant_id=tenant)
        assert raised.value.code == "MELMASTOON.AI.PROVENANCE_MISSING"
