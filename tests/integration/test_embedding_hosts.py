"""What a service that embeds us can count on."""

import ast
import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg
import pytest

import melmastoon
from melmastoon import BlockingMelmastoon, Document, Melmastoon, errors
from melmastoon.api.area import Area
from melmastoon.testing import ManualClock, ScriptedProvider, temporary_blocking_instance
from melmastoon_adapters.sql.queries import Query
from tests.support.capabilities import write_capability
from tests.support.process import environment
from tests.support.waiting import until

ACME = {"tenant": "acme"}
QUESTION = ("tutor.answer", {"question": "How do I set a budget?"})

LEAVES_ALONE = """
import asyncio, logging, os, signal, sys, threading

def state():
    root = logging.getLogger()
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return root.level, list(root.handlers), handlers, asyncio.get_event_loop_policy(), sys.excepthook, dict(os.environ)

def opened():
    return threading.active_count(), os.listdir("/dev/fd"), os.listdir()

before = state(), opened()
import melmastoon
assert not [name for name in sys.modules if name.startswith("melmastoon") and name != "melmastoon"]
from melmastoon import *
assert (state(), opened()) == before
assert not {"aiohttp", "asyncpg", "cattrs", "httpx", "numpy", "pydantic"} & sys.modules.keys()

async def main():
    loop = asyncio.get_running_loop()
    before = state(), loop.get_exception_handler(), loop.get_task_factory()
    async with Melmastoon.open() as ai:
        await ai.complete("tutor.answer", {"question": "How do I set a budget?"}, tenant="acme")
        assert (state(), loop.get_exception_handler(), loop.get_task_factory()) == before
    assert asyncio.all_tasks() == {asyncio.current_task()}

asyncio.run(main())
"""

FORKED_WORKERS = """
import json, os, time, traceback
from pathlib import Path
from melmastoon import BlockingMelmastoon, errors

WORKERS, CALLS = 3, 5
ai, seen = BlockingMelmastoon.open(), Path("seen")
seen.touch()

def note(event):
    with seen.open("a") as log:
        log.write(event.id + "\\n")

def work():
    ai.events.subscribe("billing", note, prefix="melmastoon.ai_orchestrator.inference.")
    for _ in range(CALLS):
        ai.complete("tutor.answer", {"question": "How do I set a budget?"}, tenant="acme")
    while len(set(seen.read_text().split())) < WORKERS * CALLS:
        time.sleep(0.02)
    # Stopping in the middle of a delivery would repeat it, so all stop listening first.
    ai.events.unsubscribe("billing")
    ai.close()

def refused():
    try:
        ai.capabilities(tenant="acme")
    except errors.Misconfigured as error:
        assert "forked" in str(error)
    else:
        raise AssertionError

def forked(job, count):
    for _ in range(count):
        if os.fork() == 0:
            try:
                job()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
    assert [os.wait()[1] for _ in range(count)] == [0] * count

forked(work, WORKERS)
print(json.dumps([len(seen.read_text().split()), len(list(ai.audit.records(tenant="acme"))), ai.audit.verify().intact]))
forked(refused, 1)
"""


def run_python(script, folder):
    # A host's own database must not be taken for ours.
    variables = environment(folder, DATABASE_URL="not ours")
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_and_opening_leave_the_host_alone(tmp_path):
    run_python(LEAVES_ALONE, tmp_path)


def test_type_checkers_see_every_public_name_and_blocking_method(ai):
    package = Path(melmastoon.__file__).parent
    assert (
        sorted(ast.literal_eval(ast.parse((package / "__init__.pyi").read_text()).body[-1].value)) == melmastoon.__all__
    )
    stub = (package / "blocking/typed.pyi").read_text()
    for area in (each for name, each in vars(ai).items() if isinstance(each, Area) and name != "tokens"):
        for name in (name for name in vars(type(area)) if not name.startswith("_")):
            assert f"{type(area).__name__}.{name})" in stub or f"def {name}(" in stub


def test_forked_workers_share_a_folder_and_do_each_job_once(tmp_path):
    assert json.loads(run_python(FORKED_WORKERS, tmp_path)) == [15, 15, True]


async def test_two_instances_keep_their_own_providers_clocks_and_data(tmp_path):
    cloud, local, clock = ScriptedProvider({"reply": "far"}), ScriptedProvider({"reply": "near"}), ManualClock()
    clock.advance(days=400)
    shared = {**write_capability(tmp_path, 'primaryModel = "mine/small"'), "embeddings_model": "off"}
    first = Melmastoon.open(data_dir=tmp_path / "a", providers={"mine": cloud}, overrides={"clock": clock}, **shared)
    second = Melmastoon.open(data_dir=tmp_path / "b", local_providers={"mine": local}, **shared)
    asked = ("test.echo", {"text": "Write to ava@example.com"})
    async with second as near:
        async with first as far:
            await far.knowledge.add([Document(id="d", text="Ours.")], **ACME)
            one = await far.complete(*asked, **ACME)
        other = await near.complete(*asked, **ACME)
        assert await near.knowledge.entries(**ACME) == []
    assert (one.output, other.output) == ({"reply": "far"}, {"reply": "near"})
    assert (one.provenance.created_at - other.provenance.created_at).days == 399
    assert "ava@example.com" not in repr(cloud.requests[0].messages)
    assert "ava@example.com" in repr(local.requests[0].messages)


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
async def test_a_hosts_pool_is_left_as_it_was_found(store, open_ai, caplog):
    async def never_reset(connection):
        pass

    async def abandon_a_transaction(database):
        async with database.transaction() as transaction:
            await transaction.fetch(Query("one", "SELECT 1"))
            raise ZeroDivisionError

    async def settings_of_each():
        held = [await pool.acquire() for _ in range(3)]
        sql = """SELECT current_setting('search_path'), current_setting('jit'), current_setting('idle_session_timeout'),
            (SELECT count(*) FROM pg_listening_channels()),
            (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""
        found = [(*await each.fetchrow(sql), each.is_in_transaction()) for each in held]
        for each in held:
            await pool.release(each)
        return found

    url, own = store.pop("database_url"), {"search_path": "pg_temp"}
    async with asyncpg.create_pool(url, min_size=1, max_size=4, server_settings=own, reset=never_reset) as pool:
        before = await settings_of_each()
        async with Melmastoon.open(pool=pool, embeddings_model="off", **store) as ai:
            results = await asyncio.gather(*(ai.complete(*QUESTION, **ACME) for _ in range(8)))
            with pytest.raises(errors.NotFound):
                await ai.knowledge.delete("missing", **ACME)
            with pytest.raises(ZeroDivisionError):
                await abandon_a_transaction(ai.container.database())
            server = await open_ai(database_url=url, **store)
            assert (await server.result(results[0].request_id, **ACME)).output == results[0].output

            ours, theirs = ai.container.database(), server.container.database()
            await until(lambda: ours.hold_lease("probe"))
            assert not await theirs.hold_lease("probe")
            assert await settings_of_each() == before

            await pool.execute("SELECT pg_terminate_backend($1)", ours._session.get_server_pid())
            await until(lambda: theirs.hold_lease("probe"))
            assert not await ours.hold_lease("probe")
            await until(lambda: ours.hold_lease("another"))
        await until(lambda: theirs.hold_lease("another"))
        assert not [each for each in caplog.records if each.name == "asyncio"]
        assert await settings_of_each() == before
        with pytest.raises(errors.Misconfigured, match="secret_key"):
            await Melmastoon.open(pool=pool).__aenter__()


def test_many_threads_share_a_blocking_instance():
    with temporary_blocking_instance() as ai, ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda n: ai.complete(*QUESTION, tenant=f"hotel-{n}"), range(32)))
        assert [each.provenance.tenant_id for each in results] == [f"hotel-{n}" for n in range(32)]
        ai.chat.register_project("p1", customer="c1", **ACME)
        with ai.chat.listen("p1", customer="c1") as pushes:
            asked = ai.chat.send("p1", "Hello?", customer="c1")
            assert next(push for push in pushes if push.event == "message").data["messageId"] == asked
    with pytest.raises(errors.Misconfigured, match="closed"):
        ai.complete(*QUESTION, **ACME)


def test_closing_a_blocking_instance_frees_its_waiting_callers():
    asked = threading.Event()
    provider = ScriptedProvider(lambda _: asked.set() or asyncio.Event().wait())
    with ThreadPoolExecutor(1) as threads:
        with temporary_blocking_instance(providers={"openai": provider}) as ai:
            call = threads.submit(ai.complete, *QUESTION, **ACME)
            assert asked.wait(60)
        with pytest.raises(errors.Misconfigured, match="closed during"):
            call.result()


def test_a_blocking_instance_reports_a_bad_setting():
    with pytest.raises(errors.Misconfigured, match="MELMASTOON_REQUESTS_PER_MINUTE"):
        BlockingMelmastoon.open(requests_per_minute=0).capabilities(**ACME)
