import asyncio

import psutil
import pytest

from melmastoon.testing import AttemptFailed
from melmastoon_adapters.workers.pool import MAX_WAITING, Pool
from melmastoon_core.errors import InvalidInput
from tests.support.waiting import until

JOBS = "tests.support.worker_jobs:"


@pytest.fixture
async def pool():
    pool = Pool(1)
    yield pool
    await pool.close()


async def test_one_worker_serves_results_items_and_errors(pool):
    first, items = await pool.call(JOBS + "pid"), []
    assert (await pool.call(JOBS + "count", 3, on_item=items.append), items) == ("done", [0, 1, 2])
    with pytest.raises(InvalidInput, match=r"inputs\.rooms: is empty"):
        await pool.call(JOBS + "refuse")
    assert await pool.call(JOBS + "pid") == first


async def test_a_crash_is_a_failed_attempt_and_the_next_call_works(pool):
    with pytest.raises(AttemptFailed) as raised:
        await pool.call(JOBS + "crash")
    assert raised.value.failure == "crashed"
    assert await pool.call(JOBS + "count", 0) == "done"


async def test_the_queue_is_bounded_and_a_cancelled_call_stops_its_worker(pool):
    pids = []
    calls = [asyncio.create_task(pool.call(JOBS + "hang", on_item=pids.append)) for _ in range(MAX_WAITING + 1)]
    await until(lambda: pids)
    with pytest.raises(AttemptFailed, match="waiting"):
        await pool.call(JOBS + "pid")
    for call in calls:
        call.cancel()
    await until(lambda: not psutil.pid_exists(pids[0]))
