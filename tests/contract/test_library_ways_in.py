"""One suite for the embedded, the blocking and the remote instance."""

import asyncio
import contextlib
from datetime import UTC, datetime

import pytest

from melmastoon import (
    AttemptFailed,
    BlockingMelmastoon,
    Document,
    Failure,
    LabelledRow,
    Melmastoon,
    Reply,
    Status,
    errors,
)
from melmastoon.http.server import serving
from melmastoon.testing import ScriptedProvider, temporary_blocking_instance, temporary_instance
from tests.support.triage import ACME, CASES, GOOD, KEY, TRIAGE, candidate, follow_the_prompt, is_urgent
from tests.support.waiting import until

ECHO = {
    "key": "desk.echo",
    "inputSchema": TRIAGE["inputSchema"],
    "outputSchema": {"type": "object", "properties": {"reply": {"type": "string"}}, "required": ["reply"]},
    "prompt": {"system": "Repeat the text.", "userTemplate": "{{text}}"},
    "primaryModel": "openai/small",
}
GREETING = "سلام\u2028and welcome to the hotel"


def model(request):
    if request.output_format.name != "desk_echo":
        return follow_the_prompt(request)
    if "break" in request.messages[-1].text:
        return AttemptFailed(Failure.REFUSED, "No.", partial=Reply(text='{"reply": "Half an ans'))
    return {"reply": GREETING}


class Awaited:
    """Lets the suite drive a blocking instance, each call from a thread."""

    def __init__(self, blocking):
        self._blocking = blocking

    def __getattr__(self, name):
        return Awaited(getattr(self._blocking, name))

    def __call__(self, *args, **kwargs):
        if self._blocking.__name__ in ("stream", "records"):
            return Awaited(self._blocking(*args, **kwargs))
        return asyncio.to_thread(self._blocking, *args, **kwargs)

    async def __aenter__(self):
        return Awaited(await asyncio.to_thread(self._blocking.__enter__))

    async def __aexit__(self, *raised):
        return await asyncio.to_thread(self._blocking.__exit__, *raised)

    async def __aiter__(self):
        while (item := await asyncio.to_thread(next, self._blocking, None)) is not None:
            yield item


@pytest.fixture(params=["embedded", "blocking", "remote", "blocking-remote"])
async def ai(request):
    options = {"providers": {"openai": ScriptedProvider(model)}}
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if request.param == "blocking":
            yield await enter(Awaited(temporary_blocking_instance(**options)))
            return
        ai = await enter(temporary_instance(**options))
        if request.param == "embedded":
            yield ai
            return
        url = await enter(serving(ai.container))
        tokens = {
            "token": lambda tenant, subject: ai.tokens.staff("admin", "operator", tenant=tenant, subject=subject),
            "customer_token": ai.tokens.customer,
        }
        remote = request.param == "remote"
        yield await enter(
            Melmastoon.connect(url, **tokens) if remote else Awaited(BlockingMelmastoon.connect(url, **tokens))
        )


async def test_inference_with_its_streams_errors_and_records(ai):
    await ai.catalog.register(ECHO, **ACME)
    result = await ai.complete("desk.echo", {"text": "hi"}, idempotency_key="k", **ACME)
    assert (result.status, result.output) == (Status.COMPLETED, {"reply": GREETING})
    assert (await ai.result(result.request_id, **ACME)).output == result.output
    assert await ai.provenance(result.provenance.id, **ACME) == result.provenance
    assert {"desk.echo", "tutor.answer"} <= {each.key for each in await ai.capabilities(**ACME)}

    async with ai.stream("desk.echo", {"text": "again"}, **ACME) as stream:
        assert "".join([text async for text in stream]) == GREETING
        assert (await stream.result()).output == result.output
    with pytest.raises(errors.StreamBroken):
        async with ai.stream("desk.echo", {"text": "break"}, **ACME) as stream:
            await stream.result()

    with pytest.raises(errors.InvalidInputs) as refused:
        await ai.complete("desk.echo", {"text": 5}, **ACME)
    assert [each.path for each in refused.value.problems] == ["inputs.text"]
    with pytest.raises(errors.IdempotencyConflict):
        await ai.complete("desk.echo", {"text": "other"}, idempotency_key="k", **ACME)
    with pytest.raises(errors.CapabilityNotFound):
        await ai.complete("desk.echo", {"text": "hi"}, tenant="rival")
    with pytest.raises(errors.NotFound):
        await ai.result(result.request_id, tenant="rival")
    with pytest.raises(TypeError, match="purpose"):
        await ai.complete("desk.echo", {"text": "hi"}, purpose="eval", **ACME)

    records = ai.audit.records(
        capability_key="desk.echo", status=Status.COMPLETED, since=datetime(2020, 1, 1, tzinfo=UTC), **ACME
    )
    assert [each async for each in records][1:] == [result.provenance]
    checkpoint = await ai.audit.checkpoint(**ACME)
    assert await ai.audit.verify(checkpoint, **ACME) == await ai.audit.verify()
    assert "ava@example.com" not in (await ai.redact("Write to ava@example.com")).text
    assert (await ai.tenants.set_budget(5, **ACME)).monthly_usd == 5
    assert (await ai.tenants.change_policy(retention_days=7, **ACME)) == await ai.tenants.policy(**ACME)
    assert "desk.echo" in {row.capability_key for row in await ai.tenants.usage(**ACME)}


async def test_a_prompt_goes_through_evals_and_review(ai):
    await ai.catalog.register(TRIAGE, **ACME)
    with pytest.raises(errors.PromptLintFailed):
        await ai.prompts.draft(KEY, {"userTemplate": "{{txet}}"}, **ACME)
    assert (await ai.prompts.lint(KEY, {"userTemplate": "{{txet}}"}, **ACME)).findings
    version = await candidate(ai, evaluated=False, subject="ava")
    with pytest.raises(errors.EvalRequired):
        await ai.prompts.promote(KEY, version.number, **ACME)
    progress = []
    run = await ai.evals.run(KEY, version.number, on_progress=lambda *step: progress.append(step), **ACME)
    assert progress[-1][0] == progress[-1][1] > 0
    assert [each.id for each in await ai.evals.runs(KEY, **ACME)] == [run.id]
    assert len(await ai.evals.cases(run.id, **ACME)) == len((await ai.evals.suite(KEY, **ACME)).cases) == len(CASES)
    assert GOOD in (await ai.prompts.diff(KEY, **ACME)).fields[0].unified

    await ai.prompts.require_second_person(**ACME)
    trial = await ai.prompts.ab_test(KEY, {version.number: 10}, **ACME)
    await ai.reviews.approve(trial.id, subject="adam", **ACME)
    assert len(await ai.prompts.ab_reports(KEY, **ACME)) == 1
    await ai.prompts.stop_ab_test(KEY, **ACME)
    review = await ai.prompts.promote(KEY, version.id, **ACME)
    assert [each.id for each in await ai.reviews.list(**ACME)] == [review.id]
    with pytest.raises(errors.SecondPersonRequired):
        await ai.reviews.approve(review.id, subject="ava", **ACME)
    await ai.reviews.approve(review.id, subject="adam", **ACME)
    assert await is_urgent(ai, "fire")
    await ai.prompts.import_files(KEY, await ai.prompts.export_files(KEY, **ACME), **ACME)
    assert [each.number for each in await ai.prompts.versions(KEY, **ACME)] == [2, 1]


async def test_held_output_knowledge_and_chat(ai, tmp_path):
    await ai.catalog.register({**ECHO, "reviewPolicy": {"key": "always"}}, **ACME)
    held = await ai.complete("desk.echo", {"text": "hi"}, **ACME)
    assert (held.status, held.output) == (Status.PENDING_REVIEW, None)
    with pytest.raises(errors.TimedOut):
        await ai.reviews.wait(held.request_id, timeout_s=0.01, **ACME)
    waiting = asyncio.ensure_future(ai.reviews.wait(held.request_id, **ACME))
    await ai.reviews.approve(held.review_id, output={"reply": "Edited."}, **ACME)
    assert (await waiting).output == {"reply": "Edited."}

    assert (await ai.evals.add_review(held.review_id, **ACME)).inputs == {"text": "hi"}
    second = await ai.complete("desk.echo", {"text": "again"}, **ACME)
    assert (await ai.reviews.reject(second.review_id, reason="No.", **ACME)).status == "rejected"
    assert (await ai.catalog.change("desk.echo", {"reviewPolicy": None}, **ACME)).review_policy is None

    rules = Document(id="house/rules", text="Breakfast is served from 7 to 10.", customers=True)
    assert await ai.knowledge.add([rules], **ACME) == 1
    assert await ai.knowledge.get(rules.id, **ACME) == rules
    (tmp_path / "pool.md").write_text("The pool opens at nine.")
    (tmp_path / "broken.pdf").write_text("not a PDF")
    seen = []
    added = await ai.knowledge.add_files(tmp_path, prefix="x", progress=seen.append, **ACME)
    assert {each.id: each.change for each in added} == {"x/broken.pdf": "failed", "x/pool.md": "added"}
    assert seen == added
    assert (await ai.knowledge.search("pool", **ACME))[0].document_id == "x/pool.md"
    await ai.knowledge.delete("x/pool.md", **ACME)
    await ai.knowledge.mirror(tmp_path, name="m", namespace="tutor", **ACME)
    (tmp_path / "pool.md").unlink()
    await ai.knowledge.mirror(tmp_path, name="m", namespace="tutor", **ACME)
    assert [each.id for each in await ai.knowledge.entries(**ACME)] == [rules.id]
    assert "tutor" in repr(await ai.knowledge.namespaces(**ACME))

    await ai.chat.register_project("p1", customer="c1", **ACME)
    assert await ai.chat.state("p1", customer="c1") is None
    asked = await ai.chat.send("p1", "When is breakfast served?", customer="c1")
    await until(lambda: ai.chat.state("p1", customer="c1"))
    answer, question = (await ai.chat.history("p1", customer="c1")).data
    assert "7 to 10" in answer.content
    assert str(asked) in repr(question)
    with pytest.raises(errors.ProjectNotFound):
        await ai.chat.history("p1", customer="c2")
    await ai.upkeep.erase_customer("c1", request_ids=[held.request_id], **ACME)
    with pytest.raises(errors.NotFound):
        await ai.result(held.request_id, **ACME)


@pytest.mark.parametrize("ai", ["remote"], indirect=True)
async def test_a_fitted_model_travels_whole(ai):
    rows = [LabelledRow({"amount": n + 500 * (n % 4 == 0)}, n % 4 == 0) for n in range(200)]
    assert await ai.anomaly_models.fit("payment", rows, **ACME) == await ai.anomaly_models.get("payment", **ACME)
    await ai.anomaly_models.remove("payment", **ACME)
    with pytest.raises(errors.NotFound):
        await ai.anomaly_models.get("payment", **ACME)
