"""What both drivers promise."""

import asyncio
import shutil

import pytest

from melmastoon.testing import temporary_instance
from melmastoon_adapters.sql.database import Duplicate
from melmastoon_adapters.sql.migrate import MIGRATIONS, migrate
from melmastoon_adapters.sql.queries import Query
from melmastoon_core.errors import InvalidInput, Misconfigured
from tests.support.capabilities import write_capability
from tests.support.engine import KEY
from tests.support.waiting import until

ADD = Query("add", "INSERT INTO tenant_data (tenant_id, name, value) VALUES (...)")
NAMES = Query("names", "SELECT name FROM tenant_data WHERE tenant_id = :tenant ORDER BY name")


class Names:
    def __init__(self):
        self.batches = []

    async def write(self, transaction, names):
        self.batches.append(len(names))
        transaction.insert(ADD, [("t", name, "{}") for name in names])
        return names


async def stored(ai):
    return [row["name"] for row in await ai.container.database().fetch(NAMES, tenant="t")]


async def test_writes_share_a_commit(open_ai, store):
    ai, writer, names = await open_ai(**store), Names(), [f"{n:03}" for n in range(200)]
    assert await asyncio.gather(*(ai.container.commits().submit(writer.write, name) for name in names)) == names
    assert (writer.batches, await stored(ai)) == ([200], names)


async def test_a_bad_row_fails_alone(open_ai, store):
    ai, writer = await open_ai(**store), Names()
    writes = [ai.container.commits().submit(writer.write, name) for name in "abacd"]
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert [isinstance(result, Duplicate) for result in results] == [False, False, True, False, False]
    assert await stored(ai) == list("abcd")


async def test_cancelled_transactions_leave_no_row_no_lock_and_no_lost_connection(open_ai, store):
    ai = await open_ai(**store)
    database = ai.container.database()

    async def abandoned():
        async with database.transaction() as transaction:
            transaction.insert(ADD, [("t", "same", "{}")])
            await transaction.fetch(NAMES, tenant="t")
            await asyncio.Event().wait()

    for turns in range(40):
        tasks = [asyncio.create_task(abandoned()) for _ in range(3)]
        await asyncio.sleep(turns / 10_000)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    await ai.container.commits().submit(Names().write, "same")
    assert await asyncio.gather(*(stored(ai) for _ in range(30))) == [["same"]] * 30


async def test_a_nul_in_a_parameter_is_refused_alike(open_ai, store):
    with pytest.raises(InvalidInput, match="NUL"):
        await (await open_ai(**store)).container.database().fetch(NAMES, tenant="a\x00")


async def test_a_lease_has_one_holder(open_ai, store):
    one, two = [(await open_ai(**store)).container.database() for _ in range(2)]
    assert [await one.hold_lease("job"), await two.hold_lease("job"), await one.hold_lease("job")] == [
        True,
        False,
        True,
    ]
    await one.release_lease("job")
    assert await two.hold_lease("job")


async def test_a_change_reaches_another_instance(open_ai, store):
    one, two = [(await open_ai(**store)).container.tenant_data() for _ in range(2)]
    assert await two.get("t", "n") is None
    await one.put("t", "n", {"a": 1})
    assert await until(lambda: two.get("t", "n")) == {"a": 1}


async def test_instances_that_start_together_migrate_once(store):
    async def versions():
        async with temporary_instance(**store) as ai:
            return [each.prompt_version_id for each in await ai.capabilities(tenant="t")]

    first, *others = await asyncio.gather(*(versions() for _ in range(3)))
    assert others == [first, first]


async def test_a_failed_migration_changes_nothing_and_a_newer_store_is_refused(open_ai, store, tmp_path):
    database = (await open_ai(**store)).container.database()
    newer = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    (newer / "900_next.sql").write_text("CREATE TABLE next (id {serial});\nNOT SQL;\n")
    with pytest.raises(Exception, match="syntax"):
        await migrate(database, newer)
    (newer / "900_next.sql").write_text("CREATE TABLE next (id {serial});\n")
    await migrate(database, newer)
    with pytest.raises(Misconfigured, match="newer"):
        await open_ai(**store)


async def test_a_changed_folder_supplies_a_new_version_and_an_unchanged_one_does_not(open_ai, store, tmp_path):
    async def version(template):
        ai = await open_ai(**store, **write_capability(tmp_path, template=template))
        return (await ai.container.bindings().active("t", KEY)).prompt.number

    assert [await version(template) for template in ("{{text}}", "{{text}}", "Say {{text}}")] == [1, 1, 2]
