"""What a refused, cancelled or oversized request leaves behind."""

import asyncio
import contextlib
import gc
import weakref

import pytest

from melmastoon.testing import AttemptFailed, Failure
from melmastoon_core.errors import MelmastoonError, NotFound
from melmastoon_core.inference.breaker import FAILURES_TO_OPEN
from tests.support.engine import HELLO, KEY, engine, reply
from tests.support.http import served


async def test_a_request_for_no_capability_leaves_no_inputs_in_memory(ai):
    class Inputs(dict):
        pass

    inputs = Inputs(HELLO)
    alive = weakref.ref(inputs)
    with contextlib.suppress(NotFound):
        await ai.complete("no.such", inputs, tenant="acme")
    del inputs
    await ai.capabilities(tenant="acme")
    gc.collect()
    assert alive() is None


async def test_a_request_cancelled_while_it_claims_its_key_frees_the_key(open_ai, tmp_path, store, monkeypatch):
    ai, _ = await engine(open_ai, tmp_path, gemini=[reply("hi")], **store)
    keys = ai.container.idempotency_keys()
    claim = keys.claim

    def cancelled_meanwhile(wanted):
        asyncio.current_task().cancel()
        return claim(wanted)

    with monkeypatch.context() as patch:
        patch.setattr(keys, "claim", cancelled_meanwhile)
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(ai.complete(KEY, HELLO, tenant="acme", idempotency_key="k"))
    await ai.container.commits().drain()
    result = await ai.complete(KEY, HELLO, tenant="acme", idempotency_key="k", timeout_ms=10_000)
    assert result.output == reply("hi")


async def test_a_queued_request_is_not_asked_for_its_role_again(open_ai, tmp_path):
    declaration = 'requiredRole = "admin"\nfallbackChain = ["queue"]'
    answers = [AttemptFailed(Failure.QUOTA), reply("late")]
    ai, _ = await engine(open_ai, tmp_path, declaration, gemini=answers)
    queued = await ai.complete(KEY, HELLO, tenant="acme")
    await ai.container.run_queued()()
    assert (queued.status, (await ai.result(queued.request_id, tenant="acme")).output) == ("queued", reply("late"))


async def test_an_input_that_a_model_cannot_take_does_not_close_an_open_circuit(open_ai, tmp_path):
    down, unsent = AttemptFailed(Failure.AUTH), AttemptFailed(Failure.NOT_APPLICABLE)
    ai, _ = await engine(open_ai, tmp_path, gemini=[*[down] * (FAILURES_TO_OPEN - 1), unsent, down])
    for _ in range(FAILURES_TO_OPEN + 1):
        with pytest.raises(MelmastoonError):
            await ai.complete(KEY, HELLO, tenant="acme")
    assert ai.container.breakers().open_models()


async def test_a_conversation_of_too_many_messages_is_refused(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=["hi"])
    body = {"model": "gemini-1.5-flash", "messages": [{"role": "user", "content": ""}] * 10_001}
    async with served(ai) as api:
        assert (await api.call("POST", "/v1/chat/completions", body)).status_code == 422
    assert not gemini.requests


async def test_one_tenants_own_short_deadlines_do_not_close_a_model_to_others(open_ai, tmp_path):
    async def answer(request):
        if request.messages[-1].text != HELLO["text"]:
            await asyncio.Event().wait()
        return reply("hi")

    ai, _ = await engine(open_ai, tmp_path, gemini=[answer])
    slow = (ai.complete(KEY, {"text": str(n)}, tenant="hasty", timeout_ms=6000) for n in range(FAILURES_TO_OPEN))
    await asyncio.gather(*slow, return_exceptions=True)
    assert (await ai.complete(KEY, HELLO, tenant="acme")).output == reply("hi")
