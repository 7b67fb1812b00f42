"""Taking over from another service: access through its tables, and the import of its history."""

import asyncio
import json
import secrets
import uuid
from pathlib import Path

import asyncpg
import pytest
from typer.testing import CliRunner

from melmastoon.cli import create_cli
from melmastoon_core.chat.errors import ImportConflict, ProjectNotFound
from melmastoon_core.errors import InvalidInput, Misconfigured
from tests.support.chat import answer, as_variables

CUSTOMER, PROJECT, THREAD = (str(uuid.UUID(int=number, version=4)) for number in range(3))
OWNS = 'FROM projects WHERE id = :project AND "customerId" = :customer'
THEIR_TABLES = f"""
CREATE TABLE projects (id uuid, "customerId" uuid, hotel text);
CREATE TABLE walrider_threads (id uuid, "projectId" uuid, "createdAt" timestamp(3) DEFAULT '2026-01-02 03:04:05');
CREATE TABLE walrider_messages (
    "messageId" serial, "threadId" uuid DEFAULT '{THREAD}', role text, body text, metadata jsonb,
    "createdAt" timestamp(3) DEFAULT '2026-01-02 03:04:05'
);
CREATE TABLE walrider_thread_states ("threadId" uuid, status text, data jsonb, "updatedAt" timestamptz DEFAULT now());
INSERT INTO projects VALUES ('{PROJECT}', '{CUSTOMER}', 'acme');
INSERT INTO walrider_threads VALUES ('{THREAD}', '{PROJECT}');
INSERT INTO walrider_messages (role, body, metadata) VALUES ('USER', 'Q', NULL), ('agent', 'A', '{{"phase": "one"}}');
INSERT INTO walrider_thread_states VALUES ('{THREAD}', 'one', '{{"phase": "one"}}');
"""


@pytest.fixture
async def theirs(postgres):
    """A Prisma URL, and a connection to what it names."""
    schema = f"Crm{secrets.token_hex(4)}"
    connection = await asyncpg.connect(postgres.url)
    await connection.execute(f'CREATE SCHEMA "{schema}"; SET search_path = "{schema}"; {THEIR_TABLES}')
    yield f"{postgres.url}?schema={schema}&connection_limit=5", connection
    await connection.close()


@pytest.mark.parametrize(
    "settings",
    [
        {"access_query": f"SELECT hotel AS tenant_id {OWNS}"},
        {"access_query": f"SELECT 1 {OWNS}", "chat_tenant": "acme"},
        {"access_query": f"SELECT EXISTS (SELECT 1 {OWNS})", "chat_tenant": "acme"},
    ],
)
async def test_one_query_on_their_tables_decides_access(open_ai, theirs, settings):
    url, _ = theirs
    ai = await open_ai(database_url=url, database_schema=f"t{secrets.token_hex(6)}", secret_key="k" * 32, **settings)
    assert (await ai.container.open_thread()(CUSTOMER, PROJECT)).tenant_id == "acme"
    for customer, project in [(THREAD, PROJECT), ("' OR 1=1", PROJECT), (CUSTOMER, PROJECT.replace("-", ""))]:
        with pytest.raises(ProjectNotFound):
            await ai.container.open_thread()(customer, project)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT hotel AS tenant_id FROM projects WHERE id = :project", ":customer"),
        (f"SELECT 1 {OWNS}", "tenant_id"),
        (f"SELECT tenant_id {OWNS}", "does not exist"),
    ],
)
async def test_a_query_that_cannot_work_is_refused_at_start(open_ai, theirs, query, cause):
    with pytest.raises(Misconfigured, match=cause):
        await open_ai(access_database_url=theirs[0], access_query=query)


@pytest.fixture
def run(theirs, store, tmp_path, monkeypatch):
    """Runs `chat import`."""
    url, _ = theirs
    monkeypatch.chdir(tmp_path)
    variables = {name: str(value) for name, value in as_variables(store).items()} | dict.fromkeys(
        ("DATABASE_URL", "REDIS_URL", "RABBITMQ_HOST")
    )

    async def run(*options):
        command = ["chat", "import", "--source", url, "--tenants-query", "SELECT id, hotel FROM projects", *options]
        done = await asyncio.to_thread(CliRunner().invoke, create_cli(), command, env=variables, catch_exceptions=False)
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ("UPDATE walrider_messages SET \"createdAt\" = NULL WHERE body = 'A'", '"createdAt" where "messageId" is 2'),
        ('UPDATE walrider_thread_states SET "updatedAt" = NULL', '"updatedAt"'),
        (f"INSERT INTO walrider_thread_states VALUES ('{THREAD}', 'two')", "several states"),
    ],
)
async def test_a_row_that_could_not_be_written_is_named_by_the_dry_run(run, theirs, flaw, cause):
    await theirs[1].execute(flaw)
    with pytest.raises(InvalidInput, match=cause):
        await run("--map", "messages.content=body", "--dry-run")


async def test_the_import_keeps_ids_and_can_run_again_at_cutover(run, open_ai, theirs, store):
    _, connection = theirs
    with pytest.raises(InvalidInput, match=r"--map messages\.content=COLUMN"):
        await run()
    mapped = ("--map", "messages.content=body")
    assert "messages: 2 to import" in await run(*mapped, "--dry-run")
    assert "messages: 2 imported, 0 here" in await run(*mapped)

    ai = await open_ai(agent="external", **store)
    await ai.chat.register_project(PROJECT, customer=CUSTOMER, tenant="acme")
    assert (await ai.chat.state(PROJECT, customer=CUSTOMER)).status == "one"
    ours = await ai.chat.send(PROJECT, "Ours", customer=CUSTOMER)
    await ai.chat.respond(answer(THREAD, ours, "Our answer", phase="ours"))
    await connection.execute("INSERT INTO walrider_messages (role, body) VALUES ('USER', 'Late')")
    assert "messages: 1 imported, 2 here" in await run(*mapped)

    history = (await ai.chat.history(PROJECT, customer=CUSTOMER)).data[::-1]
    assert [(m.message_id, m.content) for m in history[:4]] == [(1, "Q"), (2, "A"), (3, "Late"), (ours, "Ours")]
    assert (history[1].reply_to, history[1].metadata) == (1, {"phase": "one"})
    assert history[0].created_at.isoformat() == "2026-01-02T03:04:05+00:00"
    assert await ai.provenance(history[1].provenance_id, tenant="acme")
    assert (await ai.chat.state(PROJECT, customer=CUSTOMER)).status == "ours"
    requests, _ = await ai.container.message_log().next_requests(0)
    assert [request.content for request in requests] == ["Ours"]

    await connection.execute("UPDATE walrider_messages SET body = 'Edited' WHERE body = 'A'")
    await connection.execute("INSERT INTO walrider_messages (role, body) VALUES ('USER', 'Later')")
    with pytest.raises(ImportConflict, match="Message 2 "):
        await run(*mapped)
    assert (await ai.chat.history(PROJECT, customer=CUSTOMER)).meta.total == 5


async def test_the_documented_way_back_fills_their_tables(open_ai, postgres):
    root, name = Path(__file__).parents[2], f"d{secrets.token_hex(6)}"
    admin = await asyncpg.connect(postgres.url)
    await admin.execute(f"CREATE DATABASE {name}")
    await admin.close()
    url = f"{postgres.url.rpartition('/')[0]}/{name}"
    connection = await asyncpg.connect(url)
    await connection.execute((root / "benchmarks/chat/baseline/prisma/schema.sql").read_text())
    await connection.execute(f"INSERT INTO customers VALUES ('{CUSTOMER}')")
    await connection.execute(f"INSERT INTO projects VALUES ('{PROJECT}', '{CUSTOMER}')")
    ai = await open_ai(database_url=url, secret_key="k" * 32, agent="external")
    await ai.chat.register_project(PROJECT, customer=CUSTOMER, tenant="acme")
    thread = await ai.container.open_thread()(CUSTOMER, PROJECT)
    asked = await ai.chat.send(PROJECT, "Q", customer=CUSTOMER)
    await ai.chat.respond(answer(thread.id, asked, "A", plan={"nul": "\\\x00", "text": r"\u0000"}))
    await ai.chat.register_project(THREAD, customer=CUSTOMER, tenant="acme")
    await ai.chat.respond(answer((await ai.container.open_thread()(CUSTOMER, THREAD)).id, asked, "Project deleted"))

    await connection.execute(
        "SET TIME ZONE 'Asia/Kabul'; ALTER TABLE walrider_messages ALTER created_at TYPE timestamp"
    )
    await connection.execute((root / "docs/deployment.md").read_text().partition("```sql")[2].partition("```")[0])
    await connection.execute(f"INSERT INTO walrider_messages VALUES (DEFAULT, '{thread.id}', 'USER', 'Next')")
    rows = await connection.fetch("SELECT message_id, content FROM walrider_messages ORDER BY 1")
    assert list(map(tuple, rows)) == [(1, "Q"), (2, "A"), (3, "Next")]
    [stored, _] = (await ai.chat.history(PROJECT, customer=CUSTOMER)).data
    plan, when = await connection.fetchrow(
        "SELECT metadata -> 'plan', extract(epoch FROM created_at) FROM walrider_messages WHERE content = 'A'"
    )
    assert json.loads(plan) == {"nul": "\\\ufffd", "text": r"\u0000"}
    assert float(when) == pytest.approx(stored.created_at.timestamp(), abs=0.01)
    assert await connection.fetchval("SELECT status FROM walrider_thread_states") == "planning"
    await connection.close()
