import asyncio

import pytest

from melmastoon import MelmastoonError
from melmastoon.testing import AttemptFailed, Failure, ManualClock, ScriptedProvider
from melmastoon_core.inference.breaker import FAILURES_TO_OPEN, OPEN_SECONDS
from melmastoon_core.inference.errors import ChainExhausted, DeadlineExceeded, InvalidInputs, NoModel
from tests.support.capabilities import REPLY_OUT, write_capability
from tests.support.engine import HELLO, KEY, METHOD, WITH_LOCAL_STEP, cut_off, down, engine, last_record, reply, steps
from tests.support.waiting import until


def ask(ai, **options):
    return ai.complete(KEY, HELLO, tenant="acme", use_cache=False, **options)


async def hang(request):
    await asyncio.Event().wait()


async def test_the_primary_answers_and_its_cost_is_on_record(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[reply("hi")])
    result = await ask(ai)
    record = result.provenance
    assert result.output == reply("hi")
    assert (record.provider, record.model, record.local, record.fallback) == (
        "gemini",
        gemini.models[0].id,
        False,
        False,
    )
    assert record.cost_usd == pytest.approx((100 * 0.30 + 20 * 2.50) / 1e6)
    assert await ai.provenance(record.id, tenant="acme") == record


async def test_values_reach_the_model_unescaped(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[reply("hi")])
    await ai.complete(KEY, {"text": 'B&B "Sea" <2> {{text}}'}, tenant="acme")
    assert gemini.requests[0].messages[-1].text == 'B&B "Sea" <2> {{text}}'


async def test_providers_that_are_off_are_skipped_and_the_method_is_named(open_ai, tmp_path):
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP)
    record = (await ask(ai)).provenance
    assert (record.provider, record.model, record.local, record.cost_usd) == ("local", "echo", True, 0)
    assert steps(record) == [("local", None)]


async def test_one_key_is_enough_for_a_chain_that_does_not_name_its_provider(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, anthropic=[reply("stand-in")])
    assert (await ask(ai)).output == reply("stand-in")


async def test_the_preferred_model_goes_first(open_ai, tmp_path):
    ai, *_ = await engine(open_ai, tmp_path, gemini=[reply("g")], anthropic=[reply("a")], model="anthropic/claude-x")
    assert (await ask(ai)).provenance.model == "claude-x"


async def test_with_no_step_to_run_the_error_says_so_and_is_recorded(open_ai, tmp_path):
    (ai,) = await engine(open_ai, tmp_path, 'fallbackChain = ["none"]')
    with pytest.raises(NoModel) as raised:
        await ask(ai)
    stored = await ai.result(raised.value.request_id, tenant="acme")
    assert (stored.status, stored.output, stored.provenance.error_code) == ("failed", None, NoModel.code)


@pytest.mark.parametrize("failure", [Failure.REFUSED, Failure.BLOCKED, Failure.AUTH, Failure.QUOTA])
async def test_what_a_second_try_cannot_cure_moves_on_at_once(open_ai, tmp_path, failure):
    answers = {"gemini": [cut_off("no", failure)], "anthropic": [reply("yes")]}
    ai, *_ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **answers)
    record = (await ask(ai)).provenance
    assert steps(record) == [("gemini", failure), ("anthropic", None)]
    assert record.fallback
    assert record.tokens_out == 60
    assert record.cost_usd == pytest.approx(sum(attempt.cost_usd for attempt in record.attempts))
    assert all(attempt.cost_usd > 0 for attempt in record.attempts)


async def test_retries_are_bounded_where_there_is_no_fallback(open_ai, tmp_path):
    limited = AttemptFailed(Failure.RATE_LIMITED, retry=True, retry_after_s=0)
    ai, gemini = await engine(open_ai, tmp_path, gemini=[limited])
    with pytest.raises(ChainExhausted) as raised:
        await ask(ai)
    assert len(gemini.requests) == 3
    assert raised.value.retriable


async def test_a_retry_waits_as_long_as_the_provider_asks(open_ai, tmp_path, monkeypatch):
    ai, _ = await engine(open_ai, tmp_path, gemini=[down(retry=True, retry_after_s=7), reply("hi")])
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(
        asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0 if seconds == 7 else seconds)
    )
    assert (await ask(ai)).output == reply("hi")
    assert 7 in waits


async def test_a_wait_that_the_deadline_cannot_hold_is_not_cut_short(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[down(retry=True, retry_after_s=48)])
    assert (await ask(ai)).provenance.model == "echo"
    assert len(gemini.requests) == 1


async def test_a_broken_answer_gets_one_repair_that_names_its_faults(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[{"reply": 5}, reply("mended")])
    result = await ask(ai)
    assert result.output == reply("mended")
    assert steps(result.provenance) == [("gemini", "invalid_output"), ("gemini", None)]
    assert "output.reply" in gemini.requests[1].messages[-1].text


async def test_an_answer_that_stays_broken_is_an_error_that_does_not_quote_it(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[{"reply": ["MARKER"], "MARKER": 1}])
    with pytest.raises(ChainExhausted) as raised:
        await ask(ai)
    assert len(gemini.requests) == 2
    assert "MARKER" not in str(raised.value) + repr(await last_record(ai))


async def test_a_truncated_answer_is_never_a_pass_and_gets_more_room(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[cut_off('{"reply": "ha"}', Failure.TRUNCATED), reply("whole")])
    assert (await ask(ai)).output == reply("whole")
    assert gemini.requests[1].max_output_tokens == 2 * gemini.requests[0].max_output_tokens


async def test_fenced_json_keeps_backticks_inside_its_strings(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=['Sure {ok}:\n```json\n{"reply": "run ```ls``` now"}\n```'])
    assert (await ask(ai)).output == reply("run ```ls``` now")


async def test_models_that_hang_leave_time_for_the_local_step(open_ai, tmp_path):
    ai, *_ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[hang], anthropic=[hang])
    record = (await ask(ai, timeout_ms=1200)).provenance
    assert steps(record) == [("gemini", "timeout"), ("anthropic", "timeout"), ("local", None)]
    assert record.attempts[0].cost_estimated


async def test_the_deadline_ends_a_chain_without_a_local_step(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=[hang])
    with pytest.raises(DeadlineExceeded):
        await ask(ai, timeout_ms=50)


async def test_a_model_that_is_down_is_left_alone_and_then_tried_again(open_ai, tmp_path):
    clock = ManualClock()
    ai, gemini = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[down()], overrides={"clock": clock})
    for _ in range(FAILURES_TO_OPEN + 2):
        record = (await ask(ai)).provenance
    assert len(gemini.requests) == FAILURES_TO_OPEN
    assert steps(record) == [("gemini", "circuit_open"), ("local", None)]
    gemini.answers = [reply("back")]
    clock.advance(seconds=OPEN_SECONDS + 1)
    assert [(await ask(ai)).output for _ in range(2)] == [reply("back")] * 2


async def test_one_tenants_refused_inputs_do_not_close_a_model_to_others(open_ai, tmp_path):
    refusals = [AttemptFailed(Failure.REFUSED)] * (FAILURES_TO_OPEN + 1)
    ai, _ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[*refusals, reply("fine")])
    for _ in refusals:
        await ask(ai)
    assert (await ai.complete(KEY, HELLO, tenant="other")).output == reply("fine")


async def test_a_bug_of_ours_surfaces_and_is_not_covered_by_a_fallback(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[ZeroDivisionError()])
    with pytest.raises(ZeroDivisionError):
        await ask(ai)
    assert (await last_record(ai)).error_code == MelmastoonError.code


async def test_a_cancelled_request_is_on_record(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[hang])
    task = asyncio.create_task(ask(ai))
    await until(lambda: gemini.requests)
    task.cancel()
    assert steps(await until(lambda: last_record(ai))) == [("gemini", "cancelled")]


@pytest.mark.parametrize(
    ("inputs", "path"), [({}, "inputs.text"), ({"text": 5}, "inputs.text"), ({"text": float("nan")}, "inputs.text")]
)
async def test_bad_inputs_name_the_field_and_reach_no_model(open_ai, tmp_path, inputs, path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[reply("hi")])
    with pytest.raises(InvalidInputs) as raised:
        await ai.complete(KEY, inputs, tenant="acme")
    assert [problem.path for problem in raised.value.problems] == [path]
    assert not gemini.requests


async def test_a_model_explains_a_methods_result_and_cannot_change_it(open_ai, tmp_path):
    output = {**REPLY_OUT, "properties": {**REPLY_OUT["properties"], "explanation": {"type": "string"}}}
    declared = f'primaryModel = "local/echo+gemini-1.5-flash"\n{METHOD}'
    gemini = ScriptedProvider({"reply": "changed", "explanation": "because"}, down())
    ai = await open_ai(providers={"gemini": gemini}, **write_capability(tmp_path, declared, output=output))
    explained, plain = await ask(ai), await ask(ai)
    assert explained.output == {"reply": "local hello", "explanation": "because"}
    assert not explained.provenance.local
    assert plain.output == reply("local hello")
    assert steps(plain.provenance) == [("local", None), ("gemini", "server_error")]
