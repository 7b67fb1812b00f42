"""The public API as a caller writes it. mypy checks this file, and an `ignore` that is not needed fails too."""

from collections.abc import Iterator
from typing import assert_type

from melmastoon import (
    BlockingMelmastoon,
    Document,
    EvalRun,
    Melmastoon,
    Model,
    ModelRequest,
    Passage,
    PromptVersion,
    Provenance,
    Push,
    Reply,
    Result,
    Review,
    TextSink,
)
from melmastoon.errors import RateLimited
from melmastoon.testing import ScriptedProvider, temporary_instance


class OwnProvider:
    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        return Reply(text="{}")


async def use(ai: Melmastoon) -> None:
    try:
        assert_type(await ai.complete("tutor.answer", {}, tenant="acme", timeout_ms=5), Result)
    except RateLimited as error:
        assert_type(error.retry_after_s, float)
    async with ai.stream("tutor.answer", {}, tenant="acme") as stream:
        assert_type([text async for text in stream], list[str])
    assert_type(await ai.chat.send("p1", "Hello", customer="c1"), int)
    assert_type(await ai.prompts.draft("p", {}, tenant="acme"), PromptVersion)
    assert_type(await ai.reviews.list(tenant="acme"), list[Review])
    assert_type(await ai.evals.run("p", tenant="acme"), EvalRun)
    assert_type(await ai.knowledge.add([Document(id="d", text="")], tenant="acme"), int)
    await ai.complete("tutor.answer", {})  # type: ignore[call-arg]
    await ai.complete("tutor.answer", {}, tenant="acme", use_cache="no")  # type: ignore[arg-type]


async def each_way_in() -> None:
    async with Melmastoon.open(providers={"own": OwnProvider()}) as embedded:
        await use(assert_type(embedded, Melmastoon))
    async with Melmastoon.connect("http://127.0.0.1:3000", token=lambda tenant, subject: tenant) as remote:
        await use(assert_type(remote, Melmastoon))
    async with temporary_instance(providers={"own": ScriptedProvider("{}")}) as temporary:
        await use(temporary)
    Melmastoon.open(providers={"own": object()})  # type: ignore[dict-item]


def blocking() -> None:
    with BlockingMelmastoon.open() as ai:
        assert_type(ai.complete("tutor.answer", {}, tenant="acme"), Result)
        assert_type(ai.knowledge.search("pool", tenant="acme"), list[Passage])
        assert_type(ai.reviews.approve("r", tenant="acme", subject="ava"), Review)
        assert_type(ai.audit.records(tenant="acme"), Iterator[Provenance])
        with ai.stream("tutor.answer", {}, tenant="acme") as stream:
            assert_type(stream.result(), Result)
        with ai.chat.listen("p1", customer="c1") as pushes:
            assert_type(next(pushes), Push)
        ai.complete("tutor.answer", {})  # type: ignore[call-arg]
        ai.knowledge.search("pool", tenant=1)  # type: ignore[arg-type]
