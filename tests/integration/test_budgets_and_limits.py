import asyncio
from datetime import timedelta

import pytest

from melmastoon.testing import ManualClock
from melmastoon_core.access import Actor, Role
from melmastoon_core.errors import InvalidInput, RateLimited
from melmastoon_core.inference.errors import BudgetExceeded, ChainExhausted, CloudForbidden
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, cut_off, down, engine, reply, steps
from tests.support.waiting import until

COST = (100 * 0.30 + 20 * 2.50) / 1e6
# The default output cap of 2,048 tokens holds about half a cent.
ROOM_FOR_ONE = 0.008


def ask(ai, tenant="acme"):
    return ai.complete(KEY, HELLO, tenant=tenant, use_cache=False)


async def test_of_many_calls_on_two_instances_only_those_that_fit_start(open_ai, tmp_path, store):
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return reply("hi")

    one, first = await engine(open_ai, tmp_path, gemini=[slow], **store)
    await one.tenants.set_budget(ROOM_FOR_ONE, tenant="acme")
    two, second = await engine(open_ai, tmp_path, gemini=[slow], **store)
    calls = [asyncio.create_task(ask(ai)) for ai in (one, two) * 4]
    await until(lambda: sum(call.done() for call in calls) == 7)
    during = await one.tenants.budget(tenant="acme")
    release.set()
    results = await asyncio.gather(*calls, return_exceptions=True)
    after = await two.tenants.budget(tenant="acme")
    assert sum(isinstance(result, BudgetExceeded) for result in results) == 7
    assert len(first.requests + second.requests) == 1
    assert (during.spent_usd, 0.005 < during.held_usd < ROOM_FOR_ONE) == (0, True)
    assert (after.spent_usd, after.held_usd) == (pytest.approx(COST), 0)


async def test_a_repair_does_not_hold_the_budget_twice(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, gemini=["{broken", reply("mended")])
    await ai.tenants.set_budget(ROOM_FOR_ONE, tenant="acme")
    assert (await ask(ai)).output == reply("mended")


async def test_over_budget_the_free_step_answers_and_other_tenants_are_untouched(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[reply("paid")])
    await ai.tenants.set_budget(0, tenant="acme")
    assert steps((await ask(ai)).provenance) == [("gemini", "over_budget"), ("local", None)]
    assert (await ask(ai, "other")).output == reply("paid")


async def test_holds_are_released_on_failure_and_on_cancellation(open_ai, tmp_path, store):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[down(), lambda _: asyncio.Event().wait()], **store)
    await ai.tenants.set_budget(25, tenant="acme")
    with pytest.raises(ChainExhausted):
        await ask(ai)
    calls = [asyncio.create_task(ask(ai)) for _ in range(30)]
    await until(lambda: len(gemini.requests) > 1)
    calls += [asyncio.create_task(ask(ai)) for _ in range(30)]
    await asyncio.sleep(0)
    for call in calls:
        call.cancel()
    await asyncio.gather(*calls, return_exceptions=True)
    await ai.container.commits().drain()
    assert (await ai.tenants.budget(tenant="acme")).held_usd == 0


async def test_a_dead_instances_hold_lapses_and_a_new_month_starts_afresh(open_ai, tmp_path, store):
    clock = ManualClock()
    ai, _ = await engine(open_ai, tmp_path, gemini=[reply("hi")], overrides={"clock": clock}, **store)
    await ai.tenants.set_budget(1, tenant="acme")
    await ai.container.budgets().reserve("acme", "dead", 1, 1, clock.now() + timedelta(seconds=30))
    with pytest.raises(BudgetExceeded):
        await ask(ai)
    clock.advance(seconds=31)
    await ask(ai)
    clock.advance(days=32)
    assert (await ai.tenants.budget(tenant="acme")).spent_usd == 0


async def test_a_model_with_no_known_price_is_not_free(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, 'primaryModel = "gemini/brand-new"', gemini=[reply("hi")])
    (attempt,) = (await ask(ai)).provenance.attempts
    assert (attempt.cost_usd > 0, attempt.cost_estimated) == (True, True)
    await ai.tenants.set_budget(0.01, tenant="acme")
    with pytest.raises(BudgetExceeded):
        await ask(ai)


async def test_usage_puts_each_cost_under_the_model_that_caused_it(open_ai, tmp_path, store):
    answers = {"gemini": [reply("a"), cut_off("")], "anthropic": [reply("b")]}
    ai, *_ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **answers, **store)
    total = sum([(await ask(ai)).provenance.cost_usd for _ in range(2)])
    await ask(ai, "other")
    rows = await ai.tenants.usage(tenant="acme")
    assert [(r.model.split("/")[0], r.requests, r.fallbacks, r.failed_attempts, r.tokens_out) for r in rows] == [
        ("anthropic", 1, 1, 0, 20),
        ("gemini", 1, 0, 1, 60),
    ]
    assert sum(row.cost_usd for row in rows) == pytest.approx(total)
    assert (await ai.tenants.budget(tenant="acme")).spent_usd == pytest.approx(total)


async def test_usage_adds_up_alike_by_the_hour_and_by_the_day(open_ai, tmp_path, store):
    clock = ManualClock()
    clock.advance(hours=24 - clock.now().hour)
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, overrides={"clock": clock}, **store)
    for hours in (22, 1, 0, 1):
        clock.advance(hours=hours)
        await ask(ai)

    async def requests(period, periods):
        activity = await ai.container.report_activity()(Actor("acme", "admin", frozenset(Role)), period, periods)
        return activity.total.requests, [each.requests for each in activity.periods.values()]

    assert await requests(timedelta(hours=1), 2) == (3, [2, 1])
    assert await requests(timedelta(days=1), 3) == (4, [0, 3, 1])


async def test_a_minutes_worth_may_come_at_once_and_then_it_refills(open_ai, tmp_path):
    clock = ManualClock()
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, requests_per_minute=3, overrides={"clock": clock})
    await asyncio.gather(*(ask(ai) for _ in range(3)))
    with pytest.raises(RateLimited):
        await ask(ai)
    await ask(ai, "other")
    clock.advance(seconds=20)
    assert (await ask(ai)).status == "completed"


async def test_a_forbidden_cloud_gets_nothing(open_ai, tmp_path):
    ai, gemini = await engine(open_ai, tmp_path, gemini=[reply("hi")])
    with pytest.raises(InvalidInput, match=r"test\.eco"):
        await ai.tenants.change_policy(tenant="acme", cloud_forbidden=["test.eco"])
    await ai.tenants.change_policy(tenant="acme", cloud_forbidden=[KEY])
    with pytest.raises(CloudForbidden):
        await ask(ai)
    assert not gemini.requests
