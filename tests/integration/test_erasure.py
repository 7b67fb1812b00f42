import json
import subprocess

import pytest
from redis import Redis

from melmastoon import Melmastoon
from melmastoon.api.area import host
from melmastoon.testing import AttemptFailed, Failure, ScriptedProvider
from melmastoon_adapters.sql import erasure
from melmastoon_adapters.sql.queries import Query
from melmastoon_core.errors import Forbidden, NotFound
from tests.support.capabilities import REPLY_OUT, TEXT_IN, write_capability
from tests.support.chat import answer
from tests.support.http import served
from tests.support.process import cli
from tests.support.waiting import until

CACHED = "[cachePolicy]\nttlSeconds = 600"


def echo():
    def reply(request):
        if request.messages[-1].text.startswith("Hold"):
            return AttemptFailed(Failure.REFUSED)
        words = " ".join(word for word in request.messages[-1].text.split() if "zq" in word)[:200]
        return {"reply": words} if "reply" in request.output_format.schema["properties"] else {"answer": words}

    return ScriptedProvider(reply)


@pytest.fixture
def settings(store, tmp_path):
    question = {"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]}
    reply = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}
    write_capability(tmp_path, key="test.agent", inputs=question, output=reply, template="{{question}}")
    (tmp_path / "capabilities/test.agent/example.json").write_text('{"question": "hello"}')
    write_capability(tmp_path, 'fallbackChain = ["manual"]', key="test.held", template="Hold {{text}}")
    folders = write_capability(tmp_path, CACHED)
    return {**store, **folders, "agent_capability": "test.agent", "providers": {"gemini": echo()}}


async def tables(ai):
    database = ai.container.database()
    if ai.container.settings().database_url:
        sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = current_schema()"
    else:
        sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return {name for (name,) in await database.fetch(Query("tables", sql))}


async def holding(ai, marker):
    """The tables, and SQLite's files, in which the marker stands."""
    found = set()
    for name in await tables(ai):
        rows = await ai.container.database().fetch(Query(name, f"SELECT * FROM {name}"))
        found |= {name for row in rows if marker in repr(tuple(row))}
    if not ai.container.settings().database_url:
        # In another process: closing a file would drop this one's locks on it.
        grep = ["grep", "-rlaF", marker, ai.container.settings().data_dir]
        found |= {"files" for _ in subprocess.run(grep, capture_output=True).stdout.splitlines()}
    return found


async def converse(ai, tenant, customer, marker):
    project = f"{tenant}-{customer}"
    await ai.chat.register_project(project, customer=customer, tenant=tenant)
    await ai.chat.send(project, f"I am {marker} today", customer=customer, client_message_id=marker)
    thread = await ai.container.open_thread()(customer, project)
    await until(lambda: ai.container.conversations().state(thread))
    await ai.chat.respond(answer(thread.id, await ai.chat.send(project, marker, customer=customer), marker))
    await until(lambda: settled(ai, thread))
    await ai.container.dead_letters().keep([(f'{{"threadId": "{thread.id}", {marker}'.encode(), "Cut off.")])


async def settled(ai, thread):
    return (await ai.container.conversations().history(thread, 1, 20)).meta.total == 5


async def fill(ai, tenant, marker):
    await converse(ai, tenant, "guest", marker)
    await ai.complete("test.echo", {"text": marker}, tenant=tenant, idempotency_key=marker)
    await ai.complete("test.held", {"text": marker}, tenant=tenant, subject=marker)
    async with served(ai) as server:
        prompt = {"system": f"Reply to the text as {marker}.", "userTemplate": "<text> {{text}} </text>"}
        own = {"key": "own.one", "inputSchema": TEXT_IN, "outputSchema": REPLY_OUT, "prompt": prompt}
        for path, body in {
            "capabilities": {**own, "displayName": marker, "evalSuiteId": "own", "primaryModel": "gemini-1.5-flash"},
            "knowledge/notes/documents": {"documents": [{"id": marker, "title": marker, "text": f"Of {marker}."}]},
        }.items():
            response = await server.call("POST", f"/api/v1/ai/{path}", body, token=server.token(tenant=tenant))
            assert response.is_success, response.text
    case = {"id": "one", "inputs": {"text": marker}, "graders": [{"type": "schema"}]}
    await ai.evals.put_suite({"id": "own", "cases": [case]}, tenant=tenant)
    await ai.evals.run("own.one", tenant=tenant)
    await ai.container.manage_staff().invite(host(tenant), marker, ["reviewer"])
    await ai.container.tenant_data().put(tenant, "anomaly:payment", {"feature": marker})


async def never(events):
    raise ConnectionError("The subscriber is down.")


async def test_erasure_knows_every_table(open_ai, store):
    kept = [table for group in erasure.KEPT.values() for table in group]
    assert sorted([*erasure.EMPTIED, *erasure.SIFTED, *kept]) == sorted(await tables(await open_ai(**store)))


async def test_a_customer_is_erased_everywhere_and_nobody_else(open_ai, settings):
    ai = await open_ai(**settings)
    await converse(ai, "acme", "ann", "zqann")
    await converse(ai, "acme", "bob", "zqbob")
    await converse(ai, "rival", "ann", "zqrival")
    about = [await ai.complete(key, {"text": "zqann"}, tenant="acme") for key in ("test.echo", "test.held")]
    rivals = await ai.complete("test.echo", {"text": "zqrival"}, tenant="rival")
    assert {"walrider_messages", "chat_dead_letters", "requests", "review_contents"} <= await holding(ai, "zqann")
    others = [await holding(ai, marker) for marker in ("zqbob", "zqrival")]
    checkpoint = await ai.audit.checkpoint()

    ids = [each.request_id for each in (*about, rivals)]
    erased = await ai.upkeep.erase_customer("ann", tenant="acme", project_ids=["rival-ann"], request_ids=ids)

    assert erased.removed == {
        "messages": 5,
        "states": 1,
        "deadLetters": 1,
        "requests": 4,
        "reviews": 1,
        "reviewContents": 1,
    }
    assert await holding(ai, "zqann") == set()
    assert [await holding(ai, marker) for marker in ("zqbob", "zqrival")] == others
    assert (await ai.result(rivals.request_id, tenant="rival")).output == {"reply": "zqrival"}
    assert (await ai.audit.verify(checkpoint)).intact
    assert await ai.provenance(about[0].provenance.id, tenant="acme") == about[0].provenance
    await converse(ai, "acme", "ann", "zqagain")


async def test_a_tenant_is_erased_in_every_table_process_and_cache(open_ai, settings, redis):
    settings["redis_url"] = redis.url
    ai, other = await open_ai(**settings), await open_ai(**settings)
    await ai.container.events().subscribe("down", never)
    await fill(ai, "acme", "zqacme")
    await fill(ai, "rival", "zqrival")
    await ai.tenants.change_policy(tenant="acme", cloud_forbidden=["own.one"])
    assert (await other.complete("test.echo", {"text": "zqacme"}, tenant="acme")).provenance.cache_hit
    assert await other.knowledge.search("zqacme", tenant="acme", namespace="notes")
    before, rivals = await holding(ai, "zqacme"), await holding(ai, "zqrival")
    assert {"outbox", "chunks", "capabilities", "prompt_versions", "idempotency_keys", "tenant_data"} <= before
    assert {"eval_suites", "eval_results", "staff", "staff_passes", "reviews", "review_contents"} <= before

    await ai.upkeep.erase_tenant(tenant="acme")

    assert await holding(ai, "zqacme") == set()
    assert await holding(ai, "zqrival") == rivals
    with Redis.from_url(redis.url) as client:
        cached = b"".join(client.mget(client.keys(f"{ai.container.redis().prefix}cache:*")))
    assert (b"zqacme" in cached, b"zqrival" in cached) == (False, True)
    await other.container.changes().poll()
    assert not (await other.complete("test.echo", {"text": "zqacme"}, tenant="acme")).provenance.cache_hit
    assert not await other.knowledge.search("zqacme", tenant="acme", namespace="notes")
    with pytest.raises(NotFound):
        await other.complete("own.one", {"text": "x"}, tenant="acme")
    assert list((await ai.tenants.policy(tenant="acme")).cloud_forbidden) == ["own.one"]
    assert (await ai.audit.verify()).intact
    waiting = [json.loads(item.payload) for item in await ai.container.outbox().waiting("events.down", 500)]
    kinds = {name.split(".")[2] for _, name, payload in waiting if payload["tenantId"] == "acme"}
    assert kinds == {"inference", "tenant"}


async def test_erasing_goes_on_past_one_batch(open_ai, settings, monkeypatch):
    monkeypatch.setattr(erasure, "_BATCH", 2)
    ai = await open_ai(**settings)
    await fill(ai, "acme", "zqacme")
    assert (await ai.upkeep.erase_tenant(tenant="acme")).removed["messages"] == 5
    assert await holding(ai, "zqacme") == set()


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
async def test_http_needs_the_tenants_own_admin_and_the_command_asks_first(open_ai, settings, tmp_path):
    ai = await open_ai(**settings)
    await converse(ai, "acme", "ann", "zqann")
    await converse(ai, "acme", "bob", "zqbob")
    async with served(ai) as server:

        async def erase(whom, body, *roles, tenant="acme"):
            return await server.call(
                "POST", f"/api/v1/ai/erasures/{whom}", body, token=server.token(*roles, tenant=tenant)
            )

        assert (await erase("customer", {"customerId": "ann"}, "author", "operator")).status_code == 403
        assert (await erase("tenant", {"confirm": "acme"}, "reviewer")).status_code == 403
        assert (await erase("tenant", {"confirm": "acme"}, tenant="rival")).is_client_error
        assert (await erase("customer", {"customerId": "ann"}, tenant="rival")).json()["removed"] == {}
        async with Melmastoon.connect(server.url, token=server.token(tenant="rival")) as remote:
            with pytest.raises(Forbidden):
                await remote.upkeep.erase_tenant(tenant="acme")
            assert (await remote.upkeep.erase_customer("ann", tenant="rival", request_ids=["r"])).removed == {}
        written = await server.call("POST", "/api/v1/library/staff/upkeep.backup", {"file": str(tmp_path / "b.zip")})
        assert written.status_code == 404
        assert (await erase("customer", {"customerId": "ann"})).json()["removed"]["messages"] == 5
    assert await holding(ai, "zqann") == set()
    assert cli(tmp_path, "erase", "tenant", "acme", stdin="n\n", check=False).returncode == 1
    assert await holding(ai, "zqbob")
    assert "messages" in cli(tmp_path, "erase", "customer", "bob", "--tenant", "acme", "--yes").stdout
    assert await holding(ai, "zqbob") == set()
