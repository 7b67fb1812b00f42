import pytest

from melmastoon.testing import ManualClock, ScriptedProvider
from melmastoon_adapters.edge import http_cloud
from melmastoon_core.errors import NotFound
from melmastoon_core.sync.contract import CloudUnreachable
from melmastoon_core.sync.node.synchronise import SyncIncomplete
from tests.support.capabilities import write_capability
from tests.support.desk import hotel_with, log_of
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, reply

FIRST_ONLY = f'reviewPolicy = {{ key = "first", first = 1, timeoutHours = 4 }}\n{WITH_LOCAL_STEP}'


@pytest.fixture
def folders(tmp_path):
    return write_capability(tmp_path, FIRST_ONLY)


@pytest.fixture
async def hotel(tmp_path, folders):
    async with hotel_with(tmp_path, **folders) as hotel:
        yield hotel


async def offline(hotel, desk, inputs=HELLO):
    hotel.line.cut()
    result = await desk.complete(KEY, inputs, tenant="acme", use_cache=False)
    hotel.line.restore()
    return result


async def test_a_draft_moves_to_the_cloud_and_its_decision_comes_back(tmp_path, folders, store):
    async with hotel_with(tmp_path, **folders, **store) as hotel:
        desk = await hotel.open_desk(**folders)
        held = await offline(hotel, desk)
        assert (held.status, held.output, (await desk.sync.status()).unsent_drafts) == ("pending_review", None, 1)
        hotel.line.cut_on_answer_to("handovers")
        with pytest.raises(CloudUnreachable):
            await desk.sync.now()
        with pytest.raises(NotFound, match="moved to the cloud"):
            await desk.reviews.approve(held.review_id, tenant="acme")
        hotel.line.restore()
        await desk.sync.now()
        assert [each.id for each in await hotel.cloud.reviews.list(tenant="acme")] == [held.review_id]
        assert (await hotel.cloud.reviews.get(held.review_id, tenant="acme")).draft == reply("local hello")
        assert (await desk.result(held.request_id, tenant="acme")).output is None

        await hotel.cloud.reviews.approve(held.review_id, tenant="acme", subject="mina")
        assert (await desk.sync.now()).results_received == 1
        result = await desk.result(held.request_id, tenant="acme")
        assert (result.output, result.provenance.decision.by) == (reply("local hello"), "mina")
        await desk.sync.now()
        assert len(await log_of(hotel.cloud)) == 2
        assert (await offline(hotel, desk)).status == "completed"


async def test_a_decision_at_the_desk_stands_and_the_cloud_is_not_asked_again(hotel, folders):
    desk = await hotel.open_desk(**folders)
    held = await offline(hotel, desk)
    await desk.reviews.reject(held.review_id, tenant="acme")
    await desk.sync.now()
    assert await hotel.cloud.reviews.list(tenant="acme") == []
    assert sorted(each.status for each in await log_of(hotel.cloud)) == ["pending_review", "rejected"]


async def test_a_forwarded_draft_is_followed_until_it_is_rejected(hotel, folders):
    desk = await hotel.open_desk(**folders)
    held = await desk.complete(KEY, HELLO, tenant="acme")
    assert (await desk.sync.status()).awaiting_cloud == 1
    await hotel.cloud.reviews.reject(held.review_id, tenant="acme")
    await desk.sync.now()
    result = await desk.result(held.request_id, tenant="acme")
    assert (result.status, result.output, (await desk.sync.status()).awaiting_cloud) == ("rejected", None, 0)


async def test_a_draft_from_a_node_whose_clock_is_years_behind_can_be_decided(hotel, folders):
    clock = ManualClock()
    clock.advance(days=-5000)
    desk = await hotel.open_desk(**folders, overrides={"clock": clock})
    held = await offline(hotel, desk)
    await desk.sync.now()
    clock.advance(days=5000)
    await desk.container.watch_deadlines()()
    await hotel.cloud.reviews.approve(held.review_id, output=reply("better"), tenant="acme")
    await desk.sync.now()
    assert (await desk.result(held.request_id, tenant="acme")).output == reply("better")


async def test_a_queued_job_runs_once_in_the_cloud_and_its_result_comes_back(tmp_path):
    folders, model = write_capability(tmp_path, 'fallbackChain = ["queue"]'), ScriptedProvider(reply("done"))
    async with hotel_with(tmp_path, providers={"gemini": model}, **folders) as hotel:
        desk = await hotel.open_desk(**folders)
        queued = await offline(hotel, desk)
        assert (queued.status, (await desk.sync.status()).unsent_jobs) == ("queued", 1)
        assert await desk.container.queue().queued() == []
        hotel.line.cut_on_answer_to("handovers")
        with pytest.raises(CloudUnreachable):
            await desk.sync.now()
        hotel.line.restore()
        for _ in range(2):
            await hotel.cloud.container.run_queued()()
            await desk.sync.now()
        assert (await desk.result(queued.request_id, tenant="acme")).output == reply("done")
        assert len(model.requests) == 1


async def test_a_job_under_a_ban_stays_in_the_nodes_own_queue(tmp_path):
    folders = write_capability(tmp_path, 'fallbackChain = ["queue"]')
    async with hotel_with(tmp_path, **folders) as hotel:
        desk = await hotel.open_desk(**folders)
        queued = await offline(hotel, desk)
        await hotel.cloud.tenants.change_policy(tenant="acme", cloud_forbidden=["*"])
        assert (await desk.sync.now()).requests_handed_over == 0
        assert [job.request_id for job in await desk.container.queue().queued()] == [queued.request_id]


async def test_a_draft_too_large_for_the_cloud_returns_to_the_desk_and_holds_up_no_other(hotel, folders, monkeypatch):
    monkeypatch.setattr(http_cloud, "_MAX_BODY_BYTES", 20_000)
    desk = await hotel.open_desk(**folders)
    large, small = await offline(hotel, desk, {"text": "long " * 5000}), await offline(hotel, desk)
    with pytest.raises(SyncIncomplete, match=f"{large.request_id} stays on the node"):
        await desk.sync.now()
    assert (await desk.sync.now()).requests_handed_over == 0
    assert [each.id for each in await hotel.cloud.reviews.list(tenant="acme")] == [small.review_id]
    await desk.reviews.approve(large.review_id, tenant="acme")
