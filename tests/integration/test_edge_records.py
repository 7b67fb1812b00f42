import asyncio
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import timedelta

import attrs
import pytest

from melmastoon.testing import ManualClock
from melmastoon_adapters.codec import dump, to_wire
from melmastoon_adapters.edge.identity import seals_with
from melmastoon_core.sync.contract import Batch, CloudUnreachable, Sealed
from melmastoon_core.sync.node.synchronise import SyncIncomplete
from tests.support.desk import add_backlog, hotel_with, log_of
from tests.support.waiting import until


@pytest.fixture
async def hotel(tmp_path):
    async with hotel_with(tmp_path) as hotel:
        yield hotel


async def ids_of(ai):
    return Counter(record.id for record in await log_of(ai))


def edit_store(folder, statement):
    (path,) = (each for each in folder.iterdir() if each.suffix in (".db", ".sqlite", ".sqlite3"))
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


async def test_each_record_joins_the_log_usage_and_events_once_however_the_link_breaks(tmp_path, store):
    async with hotel_with(tmp_path, **store) as hotel:
        events = []

        async def note(event):
            events.append(event.id)

        await hotel.cloud.events.subscribe("test", note)
        desk = await hotel.open_desk()
        await add_backlog(desk, 2100)
        for _ in range(2):
            hotel.line.cut_on_answer_to("records")
            with pytest.raises(CloudUnreachable):
                await desk.sync.now()
            hotel.line.restore()
        # Two processes of the node at once.
        await asyncio.gather(desk.sync.now(), (await hotel.open_desk()).sync.now())
        assert await ids_of(hotel.cloud) == await ids_of(desk)
        assert sum(row.requests for row in await hotel.cloud.tenants.usage(tenant="acme")) == 2100
        await until(lambda: len(events) >= 2100)
        assert Counter(events) == await ids_of(desk)
        verdict = await hotel.cloud.audit.verify()
        assert (verdict.intact, verdict.records) == (True, 2100)
        assert (await desk.sync.status()).unsent_records == 0


@pytest.mark.parametrize("days", [-20_000, 4000])
async def test_a_wrong_clock_loses_and_hides_nothing_and_bills_this_month(hotel, days):
    clock = ManualClock()
    desk = await hotel.open_desk(overrides={"clock": clock})
    await desk.sync.now()
    clock.advance(days=days)
    await add_backlog(desk, 4, cost_usd=0.5)
    assert (await desk.sync.now()).records_sent == 4
    assert await ids_of(hotel.cloud) == await ids_of(desk)
    assert (await hotel.cloud.tenants.budget(tenant="acme")).spent_usd == 2
    now, hour = hotel.cloud.container.clock().now(), timedelta(hours=1)
    lately = hotel.cloud.audit.records(tenant="acme", since=now - hour, until=now + hour, status="completed")
    assert Counter([record.id async for record in lately]) == await ids_of(desk)


async def test_usage_of_an_outage_stays_on_its_own_day_through_a_broken_sync(tmp_path, store):
    clock = ManualClock()
    async with hotel_with(tmp_path, overrides={"clock": clock}, **store) as hotel:
        desk = await hotel.open_desk(overrides={"clock": clock})
        await desk.sync.now()
        await add_backlog(desk, 2)
        made = (await log_of(desk))[0].created_at.date()
        clock.advance(days=3)
        hotel.line.cut_on_answer_to("positions")
        with pytest.raises(CloudUnreachable):
            await desk.sync.now()
        hotel.line.restore()
        await desk.sync.now()
        assert {row.day for row in await hotel.cloud.tenants.usage(made, tenant="acme")} == {made}
        assert [each async for each in hotel.cloud.audit.records(tenant="acme", since=clock.now() - timedelta(1))] == []


async def test_a_node_restored_from_a_backup_sends_only_what_is_new(hotel, tmp_path):
    async with hotel.desk() as desk:
        await add_backlog(desk, 3)
    shutil.copytree(tmp_path / "desk-1", tmp_path / "backup")
    async with hotel.desk() as desk:
        await add_backlog(desk, 2)
        await desk.sync.now()
    async with hotel.desk(data_dir=tmp_path / "backup") as desk:
        await add_backlog(desk, 1)
        assert (await desk.sync.now()).records_sent == 1
    assert list((await ids_of(hotel.cloud)).values()) == [1] * 6
    assert (await hotel.cloud.audit.verify()).intact


async def test_the_metrics_show_the_backlog_and_the_last_success(hotel):
    desk = await hotel.open_desk()
    await add_backlog(desk, 3)
    before = await desk.container.metrics().text()
    assert 'melmastoon_sync_backlog{kind="records"} 3.0' in before
    assert "melmastoon_sync_last_success_timestamp_seconds 0.0" in before
    await desk.sync.now()
    after = dict(line.rsplit(" ", 1) for line in (await desk.container.metrics().text()).splitlines())
    assert (after['melmastoon_sync_backlog{kind="records"}'], after["melmastoon_cloud_reachable"]) == ("0.0", "1.0")
    shown = float(after["melmastoon_sync_last_success_timestamp_seconds"])
    assert shown == (await desk.sync.status()).last_success_at.timestamp()


async def test_a_cloud_that_lost_records_gets_them_again(hotel, tmp_path):
    async with hotel.desk() as desk:
        await add_backlog(desk, 3)
        await desk.sync.now()
    async with hotel_with(tmp_path) as restored, restored.desk() as desk:
        assert (await desk.sync.now()).records_sent == 3


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE provenances SET record = replace(record, 'tutor.answer', 'tutor.answeR') WHERE seq = 2",
        "DELETE FROM provenances WHERE seq = 2",
        "DELETE FROM provenances WHERE seq = 3",
    ],
)
async def test_a_damaged_chain_is_reported_and_holds_up_no_other(hotel, tmp_path, damage):
    async with hotel.desk() as desk:
        await add_backlog(desk, 3)
    edit_store(tmp_path / "desk-1", damage)
    desk = await hotel.open_desk()
    await add_backlog(desk, 1)
    with pytest.raises(SyncIncomplete, match="audit verify"):
        await desk.sync.now()
    arrived = await log_of(hotel.cloud)
    assert len(arrived) == (3 if damage.endswith("3") else 1)
    assert {record.capability_key for record in arrived} == {"tutor.answer"}
    assert (await desk.sync.status()).last_success_at is None


async def test_a_node_writes_only_to_its_own_tenant_and_under_its_own_name(hotel, ai):
    await add_backlog(ai, 1)
    (record,) = await log_of(ai)
    key = "a" * 64

    async def send(writer, role="edge", **changes):
        text = dump(attrs.evolve(record, **changes))
        sealed = Sealed(record=text, seal=seals_with(key).of_record("acme", writer, 1, "", text.encode()))
        body = to_wire(Batch(key=key, writer=writer, after=0, records=(sealed,)))
        token = hotel.api.token(role, subject="desk-1")
        return (await hotel.api.call("POST", "/api/v1/sync/records", body, token=token)).status_code

    assert await send("0" * 16, tenant_id="other") == 409
    assert await send("0" * 16, cost_usd=-5) == 409
    assert await send("0" * 16, role="admin") == 403
    assert await send("0" * 16, node="desk-2") == 200
    assert [each.node for each in await log_of(hotel.cloud)] == ["desk-1"]
    assert await log_of(hotel.cloud, "other") == []
