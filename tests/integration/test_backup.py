import asyncio
import contextlib
import sqlite3
import zipfile

import pytest

from melmastoon.settings import Settings
from melmastoon.testing import ScriptedProvider, temporary_instance
from melmastoon.wiring.backups import back_up, restore
from melmastoon_core.errors import Conflict, InvalidInput, Misconfigured, NotFound
from tests.support.capabilities import write_capability
from tests.support.process import cli


def at(folder, **more):
    return Settings.read({}, {"data_dir": folder, **more}, unprefixed=False)


def instance(tmp_path, name="data", **more):
    providers = {"gemini": ScriptedProvider({"reply": "Hi"})}
    return temporary_instance(providers=providers, data_dir=tmp_path / name, **write_capability(tmp_path), **more)


async def backup_of_one_request(tmp_path, **more):
    async with instance(tmp_path, **more) as ai:
        await ai.complete("test.echo", {"text": "x"}, tenant="acme")
        await ai.upkeep.backup(tmp_path / "one.zip")
    return tmp_path / "one.zip"


async def test_a_backup_taken_under_load_restores_all_that_was_acknowledged(tmp_path):
    done, file = [], tmp_path / "backup.zip"
    async with instance(tmp_path, requests_per_minute=10**9) as ai:
        done.append(await ai.complete("test.echo", {"text": "x"}, tenant="acme"))
        checkpoint = await ai.audit.checkpoint()
        command = asyncio.create_task(asyncio.to_thread(cli, tmp_path, "backup", file))
        while not command.done():
            await ai.complete("test.echo", {"text": "y"}, tenant="acme")
            await asyncio.sleep(0.005)
        await command
        refused = await asyncio.to_thread(cli, tmp_path, "restore", file, "--replace", check=False)
        assert (refused.returncode, "in use" in refused.stderr) == (1, True)
    cli(tmp_path, "restore", file, MELMASTOON_DATA_DIR=tmp_path / "new")
    restored = [tmp_path / "new" / name for name in ("melmastoon.db", "secret.key")]
    assert {each.stat().st_mode & 0o777 for each in (file, *restored)} == {0o600}
    async with instance(tmp_path, "new") as ai:
        assert (await ai.result(done[0].request_id, tenant="acme")).output == {"reply": "Hi"}
        await ai.complete("test.echo", {"text": "z"}, tenant="acme")
        assert (await ai.audit.verify(checkpoint)).intact


async def test_nothing_is_overwritten_unasked_and_a_ruined_store_can_be_replaced(tmp_path):
    file, settings = await backup_of_one_request(tmp_path), at(tmp_path / "data")
    with pytest.raises(Conflict, match="exists already"):
        await back_up(settings, file)
    with pytest.raises(NotFound, match="no store"):
        await back_up(at(tmp_path / "empty"), tmp_path / "two.zip")
    with pytest.raises(Misconfigured, match="pg_dump"):
        await back_up(at(tmp_path, database_url="postgresql://127.0.0.1/x", secret_key="k" * 32), tmp_path / "two.zip")
    with pytest.raises(Conflict, match="--replace"):
        await restore(settings, file, replace=False)
    (tmp_path / "data/melmastoon.db").write_bytes(b"ruined" * 1000)
    assert (await restore(settings, file, replace=True)).records == 1
    async with instance(tmp_path) as ai:
        assert (await ai.audit.verify()).records == 1


async def test_a_bad_backup_leaves_the_store_as_it_was(tmp_path):
    file, store = await backup_of_one_request(tmp_path), tmp_path / "data/melmastoon.db"
    before = store.read_bytes()
    (tmp_path / "cut.zip").write_bytes(file.read_bytes()[:-500])
    with zipfile.ZipFile(file) as archive:
        archive.extractall(tmp_path / "edited")
    with contextlib.closing(sqlite3.connect(tmp_path / "edited/melmastoon.db")) as edited, edited:
        edited.execute("UPDATE provenances SET record = replace(record, 'completed', 'failed')")
    with zipfile.ZipFile(tmp_path / "edited.zip", "w") as archive:
        for each in (tmp_path / "edited").iterdir():
            archive.write(each, each.name)
    for name, reason in {
        "cut.zip": "no whole backup",
        "absent.zip": "No such file",
        "edited.zip": "not verify",
    }.items():
        with pytest.raises(InvalidInput, match=reason):
            await restore(at(store.parent), tmp_path / name, replace=True)
    assert store.read_bytes() == before
    assert not list(store.parent.glob(".melmastoon-*"))


async def test_a_key_from_the_settings_stays_out_of_the_backup_and_is_needed_again(tmp_path):
    file = await backup_of_one_request(tmp_path, secret_key="k" * 32)
    with pytest.raises(Misconfigured, match="holds no key"):
        await restore(at(tmp_path / "new"), file, replace=False)
    with pytest.raises(InvalidInput, match="MELMASTOON_SECRET_KEY"):
        await restore(at(tmp_path / "new", secret_key="x" * 32), file, replace=False)
    assert (await restore(at(tmp_path / "new", secret_key="k" * 32), file, replace=False)).intact
