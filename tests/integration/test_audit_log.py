import asyncio
import json
import sqlite3
from datetime import timedelta

import pytest

from melmastoon.api.area import host
from melmastoon.testing import ManualClock
from melmastoon_adapters.sql.queries import Query
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.errors import ChainExhausted
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, down, engine, reply
from tests.support.process import cli


async def run_sql(ai, *statements):
    async with ai.container.database().transaction() as transaction:
        for sql in statements:
            transaction.script(Query("test", sql))


@pytest.fixture
async def logged(open_ai, tmp_path, store):
    (ai,) = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **store)
    return ai, [(await ai.complete(KEY, HELLO, tenant="acme")).provenance.id for _ in range(5)]


async def test_a_log_written_by_two_instances_at_once_is_intact(open_ai, tmp_path, store):
    (one,), (two,) = [await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **store) for _ in range(2)]
    calls = [ai.complete(KEY, {"text": str(n)}, tenant=f"t{n % 3}") for n in range(50) for ai in (one, two)]
    *_, meanwhile = await asyncio.gather(*calls, one.audit.verify())
    verdict = await two.audit.verify()
    assert (meanwhile.intact, verdict.intact, verdict.records) == (True, True, 100)


@pytest.mark.parametrize(
    ("statements", "position"),
    [
        (["UPDATE provenances SET record = replace(record, '\"costUsd\":0', '\"costUsd\":9') WHERE seq = 3"], 3),
        (["UPDATE provenances SET kind = 'hidden' WHERE seq = 2"], 2),
        (["UPDATE provenances SET tenant_id = 'other' WHERE seq = 1"], 1),
        (["DELETE FROM provenances WHERE seq = 3"], 3),
        (["DELETE FROM provenances WHERE seq = 5"], 5),
        (["DELETE FROM provenances"], 1),
        (["DELETE FROM provenance_heads"], 5),
        ([f"UPDATE provenances SET seq = {new} WHERE seq = {old}" for old, new in [(2, 9), (3, 2), (9, 3)]], 2),
        (
            [
                "DELETE FROM provenances WHERE seq = 5",
                "UPDATE provenance_heads SET seq = 4, seal = (SELECT seal FROM provenances WHERE seq = 4)",
            ],
            4,
        ),
    ],
)
async def test_tampering_is_found_at_the_first_bad_record(logged, statements, position):
    ai, _ = logged
    await run_sql(ai, *statements)
    verdict = await ai.audit.verify()
    assert (verdict.intact, verdict.damage.seq) == (False, position)


async def test_only_a_checkpoint_exposes_a_store_rolled_back_whole(logged):
    ai, _ = logged
    await run_sql(ai, "CREATE TABLE old_heads AS SELECT * FROM provenance_heads")
    await ai.complete(KEY, HELLO, tenant="acme")
    checkpoint = await ai.audit.checkpoint()
    await ai.complete(KEY, HELLO, tenant="acme")
    assert (await ai.audit.verify(checkpoint)).intact
    await run_sql(
        ai,
        "DELETE FROM provenances WHERE seq > 5",
        "DELETE FROM provenance_heads",
        "INSERT INTO provenance_heads SELECT * FROM old_heads",
    )
    assert (await ai.audit.verify()).intact
    assert (await ai.audit.verify(checkpoint)).damage.seq == 6


async def test_records_are_found_by_kind_and_time_within_their_tenant(open_ai, tmp_path, store):
    clock = ManualClock()
    ai, _ = await engine(open_ai, tmp_path, gemini=[down(), reply("hi")], overrides={"clock": clock}, **store)
    with pytest.raises(ChainExhausted):
        await ai.complete(KEY, HELLO, tenant="acme")
    clock.advance(hours=1)
    await ai.complete(KEY, HELLO, tenant="acme")
    await ai.complete(KEY, HELLO, tenant="other")

    async def statuses(**wanted):
        return [record.status async for record in ai.audit.records(tenant="acme", **wanted)]

    half_past = clock.now() - timedelta(minutes=30)
    assert await statuses() == await statuses(capability_key=KEY) == ["completed", "failed"]
    assert await statuses(status="failed") == await statuses(until=half_past) == ["failed"]
    assert await statuses(model="gemini/gemini-3.5-flash-lite") == await statuses(since=half_past) == ["completed"]
    assert await statuses(capability_key="test") == []


def test_the_command_names_the_bad_record(tmp_path):
    record = json.loads(cli(tmp_path, "run", "tutor.answer", "--example").stdout)["provenance"]
    (tmp_path / "checkpoint.json").write_text(cli(tmp_path, "audit", "checkpoint").stdout)
    assert "intact" in cli(tmp_path, "audit", "verify", "--checkpoint", "checkpoint.json").stdout
    with sqlite3.connect(tmp_path / "data" / "melmastoon.db") as store:
        store.execute("UPDATE provenances SET record = replace(record, 'extractive', 'gpt')")
    done = cli(tmp_path, "audit", "verify", check=False)
    assert (done.returncode, record["id"] in done.stdout) == (1, True)


async def test_another_tenants_checkpoint_is_refused_rather_than_passed(logged):
    ai, _ = logged
    checkpoint = await ai.container.verify_log().checkpoint(host("acme"))
    with pytest.raises(InvalidInput, match="another tenant's"):
        await ai.container.verify_log()(host("other"), checkpoint)
