"""What instances share through a real Redis, and what they do without it."""

import asyncio
import secrets

import pytest
from redis.asyncio import Redis

from melmastoon.testing import ManualClock
from melmastoon_adapters.redis.rate_limit import RedisRateLimit
from melmastoon_core.chat.values import Push
from melmastoon_core.errors import RateLimited
from tests.support import servers
from tests.support.chat import chat_client
from tests.support.http import served
from tests.support.waiting import until


@pytest.fixture
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture
def pair(open_ai, redis, tmp_path):
    async def start(**settings):
        settings |= {"redis_url": redis.url, "data_dir": tmp_path, "agent": "external"}
        instances = [await open_ai(**settings) for _ in range(2)]
        for ai in instances:
            await until(ai.container.redis().is_ready)
        await instances[0].chat.register_project("p1", customer="c1", tenant="acme")
        return instances

    return start


async def granted(limits, key, tries):
    results = await asyncio.gather(*(limits[n % len(limits)].take(key) for n in range(tries)), return_exceptions=True)
    assert all(result is None or isinstance(result, RateLimited) for result in results)
    return results.count(None)


async def test_instances_share_one_allowance_and_keep_their_own_while_redis_is_away(pair, redis):
    limits = [ai.container.message_limit() for ai in await pair(messages_per_minute=4)]
    assert await granted(limits, "a", 10) == 4
    assert (limits[0].allowance("a").remaining, limits[0].allowance("b").remaining) == (0, 4)
    redis.kill()
    assert await granted(limits[:1], "b", 10) == 4


async def test_a_busy_key_costs_few_trips_to_redis(pair, redis):
    limits = [ai.container.request_limit() for ai in await pair(requests_per_minute=6000)]
    assert await granted(limits, "acme", 3000) == 3000
    async with Redis.from_url(redis.url) as client:
        assert (await client.info("commandstats"))["cmdstat_eval"]["calls"] < 100


async def test_the_cache_is_shared_within_a_deployment_and_only_misses_while_redis_is_away(pair, redis, open_ai):
    one, other = [ai.container.cache() for ai in await pair()]
    stranger = (await open_ai(redis_url=redis.url, secret_key=secrets.token_hex(16))).container.cache()
    await one.put("key", b"answer", 60)
    assert (await other.get("key"), await stranger.get("key")) == (b"answer", None)
    redis.kill()
    await one.put("later", b"kept", 60)
    assert (await one.get("later"), await other.get("later")) == (b"kept", None)


async def test_deltas_reach_another_instance_again_after_a_restart(pair, redis):
    one, other = await pair()
    thread = await one.container.open_thread()("c1", "p1")
    redis.kill()

    async def down():
        return not await one.container.redis().is_ready() and not await other.container.redis().is_ready()

    await until(down)
    await asyncio.to_thread(redis.start)
    for ai in (one, other):
        await until(ai.container.redis().is_ready)
    async with other.chat.listen("p1", customer="c1") as pushes, asyncio.timeout(30):
        for text in "abc":
            one.container.fanout().publish(thread.id, Push("messageDelta", {"messageId": 1, "text": text}))
        assert [(await anext(pushes)).data["text"] for _ in range(3)] == ["a", "b", "c"]


async def test_presence_names_the_newest_tab_whichever_closes_and_returns_after_a_restart(pair, redis):
    one, other = await pair()

    async def holder():
        async with Redis.from_url(redis.url, decode_responses=True) as client:
            return await client.get("ws:project:p1")

    async def becomes(tab):
        async def holds():
            return await holder() == (tab and tab.io.get_sid("/agent-chat"))

        await until(holds)

    async with served(one) as here, served(other) as there:
        token = here.customer_token("c1")
        async with chat_client(there.url, token) as old:
            await becomes(old)
            async with chat_client(here.url, token) as new:
                await becomes(new)
                await old.io.disconnect()
                await until(lambda: not other.container.presence().sockets)
                await other.container.presence().flush()
                assert await holder() == new.io.get_sid("/agent-chat")
                async with chat_client(here.url, token) as newest:
                    await becomes(newest)
                await becomes(new)
                redis.kill()
                await asyncio.to_thread(redis.start)
                await becomes(new)
        await becomes(None)


async def test_a_key_that_is_used_now_and_then_costs_few_trips_too(pair, redis):
    clock = ManualClock()
    limit = RedisRateLimit((await pair())[0].container.redis(), "messages", 600, clock)
    for _ in range(12):
        await limit.take("p1")
        clock.advance(seconds=3)
    async with Redis.from_url(redis.url) as client:
        assert (await client.info("commandstats"))["cmdstat_eval"]["calls"] == 2
