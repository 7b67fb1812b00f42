"""What is particular to the remote client. The contract suite shows that it behaves like the embedded one."""

import asyncio

import pytest

from melmastoon import Document, Melmastoon, errors
from melmastoon.http.routes import library
from melmastoon.remote import files
from melmastoon.remote.methods import METHODS
from melmastoon.testing import ScriptedProvider
from tests.support.http import served
from tests.support.servers import free_port
from tests.support.triage import ACME, KEY, TRIAGE
from tests.support.waiting import until

SAMPLES = {
    "str": "x",
    "int": 1,
    "float | None": 1,
    "int | str": 1,
    "dict": {},
    "list": [],
    "Sequence": [],
    "Mapping": {},
}
FOR_ALL_STAFF = {"capabilities"}
VALID = {"definition": TRIAGE, "suite": {"id": "s", "cases": TRIAGE["evalCases"]}, "tenant": "acme", "customer": "c1"}


def least_arguments(method):
    required = [each for each in method.signature.parameters.values() if each.default is each.empty]
    return {
        each.name: VALID.get(each.name) or SAMPLES[getattr(each.annotation, "__name__", str(each.annotation))]
        for each in required
    }


async def test_no_method_serves_a_token_without_roles_or_of_another_tenant(ai):
    await ai.catalog.register(TRIAGE, **ACME)
    async with served(ai) as http:
        powerless, rival = ai.tokens.staff(**ACME), http.token("admin", "operator", tenant="rival")
        for name, method in METHODS.items():
            arguments = least_arguments(method)
            if name == "prompts.import_files":
                arguments["files"] = await ai.prompts.export_files(KEY, **ACME)
            tries = [("staff", powerless)] * (name not in FOR_ALL_STAFF) + [("staff", rival)] * ("tenant" in arguments)
            if method.for_customers:
                tries = [("customer", http.customer_token("c2"))]
                assert (await http.call("POST", f"/api/v1/library/staff/{name}", arguments)).status_code == 404
            for door, token in tries:
                answer = await http.call("POST", f"/api/v1/library/{door}/{name}", arguments, token=token)
                assert answer.status_code == 403, (name, answer.text)


async def test_a_token_serves_only_its_tenant_and_subject(ai):
    await ai.knowledge.add([Document(id="d", text="Ours.")], **ACME)
    async with served(ai) as http, Melmastoon.connect(http.url, token=http.token()) as remote:
        with pytest.raises(errors.Forbidden, match="names the tenant 'rival', but its token is for 'acme'"):
            await remote.knowledge.get("d", tenant="rival")
        with pytest.raises(errors.Forbidden, match="names the subject 'boss'"):
            await remote.reviews.list(subject="boss", **ACME)
        with pytest.raises(errors.Forbidden, match="operator"):
            await remote.audit.verify()
        with pytest.raises(errors.Misconfigured, match="customer_token"):
            await remote.chat.history("p1", customer="c1")
        with pytest.raises(errors.Misconfigured, match="no remote form"):
            await remote.events.unsubscribe("billing")
        with pytest.raises(errors.InvalidInput, match="limit"):
            await remote.knowledge.search("x", limit="many", **ACME)
        for name, arguments, status in [
            ("complete", {"capability": "x", "inputs": {}, "purpose": "eval", **ACME}, 422),
            ("complete", {}, 422),
            ("knowledge.add_files", {"paths": ["."], **ACME}, 404),
            ("upkeep.erase_customer", {"customer": "c1", "project_ids": "p1", **ACME}, 422),
            ("upkeep.backup", {"file": "copy"}, 404),
            ("tokens.staff", ACME, 404),
        ]:
            assert (await http.call("POST", f"/api/v1/library/staff/{name}", arguments)).status_code == status


async def test_a_wrong_address_token_or_rate_is_a_clear_error(open_ai, monkeypatch):
    ai, nowhere = await open_ai(requests_per_minute=1), f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("ALL_PROXY", nowhere)
    async with served(ai) as http:
        for url, token, error in [(nowhere, "t", errors.Unavailable), (http.url, "t", errors.Unauthenticated)]:
            async with Melmastoon.connect(url, token=token) as remote:
                with pytest.raises(error):
                    await remote.capabilities(**ACME)
        async with Melmastoon.connect(http.url, token=http.token()) as remote:
            await remote.complete("tutor.answer", {"question": "What is a budget?"}, **ACME)
            with pytest.raises(errors.RateLimited) as refused:
                await remote.complete("tutor.answer", {"question": "What is a review?"}, **ACME)
    assert refused.value.retriable
    assert refused.value.retry_after_s > 1


async def test_a_client_that_leaves_cancels_its_request(open_ai, monkeypatch):
    monkeypatch.setattr(library, "_SIGN_OF_LIFE_S", 0.02)
    provider = ScriptedProvider(lambda _: asyncio.Event().wait())
    ai = await open_ai(providers={"openai": provider})
    async with served(ai) as http, Melmastoon.connect(http.url, token=http.token()) as remote:
        async with remote.stream("tutor.answer", {"question": "How do I set a budget?"}, timeout_ms=600_000, **ACME):
            await until(lambda: provider.requests)
        [record] = await until(lambda: ai.audit.page(**ACME))
    assert record.error_code == errors.Cancelled.code


async def test_files_travel_in_batches_and_a_mirror_is_never_split(ai, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MAX_BATCH_CHARS", 3000)
    for name, words in [("a", 5), ("b", 5), ("c", 5), ("huge", 1000)]:
        (tmp_path / f"{name}.md").write_text("word " * words)
    async with served(ai) as http, Melmastoon.connect(http.url, token=http.token()) as remote:
        with pytest.raises(errors.TooLarge):
            await remote.knowledge.mirror(tmp_path, namespace="tutor", **ACME)
        assert await ai.knowledge.entries(**ACME) == []
        results = await remote.knowledge.add_files(tmp_path, **ACME)
    assert [each.change for each in results] == ["added", "added", "added", "failed"]
