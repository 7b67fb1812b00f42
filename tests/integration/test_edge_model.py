import asyncio
import re

import pytest

from melmastoon.api.area import host
from melmastoon_core.inference.errors import ChainExhausted
from melmastoon_core.inference.models import AttemptFailed, Message, ModelRequest, OutputFormat
from melmastoon_core.inference.requests import InferenceRequest
from melmastoon_core.knowledge.values import Passage
from tests.support import edge_models
from tests.support.capabilities import write_capability
from tests.support.desk import hotel_with
from tests.support.engine import KEY, METHOD, steps

ON_EDGE = 'primaryModel = "phi-3-mini-4k-instruct"\n'
THEN_METHOD = f'{ON_EDGE}fallbackChain = ["local/echo"]\n{METHOD}'


def provider_of(ai):
    return ai.container.endpoints()["edge"].provider


@pytest.fixture
def with_words(open_ai, tmp_path):
    async def open_with(declaration=THEN_METHOD, window=10_000, **folder):
        folders = write_capability(tmp_path, declaration, **folder)
        ai = await open_ai(edge_model=str(tmp_path), edge_model_type=str(window), **folders)
        provider_of(ai).function = "tests.support.edge_runtime:generate"
        return ai

    return open_with


def say(ai, text):
    return ai.complete(KEY, {"text": text}, tenant="acme", use_cache=False)


async def worker_of(ai):
    return int((await say(ai, "hello")).output["reply"].split()[0])


async def leave_after_first_text(ai, text):
    async with ai.stream(KEY, {"text": text}, tenant="acme") as stream:
        await anext(aiter(stream))


async def test_a_cancelled_answer_stops_and_leaves_the_model_loaded(with_words):
    ai = await with_words()
    worker = await worker_of(ai)
    await leave_after_first_text(ai, "RAMBLE")
    assert await worker_of(ai) == worker


async def test_a_worker_that_ignores_a_cancellation_is_replaced(with_words):
    ai = await with_words()
    provider_of(ai).stop_within_s = 0.1
    worker = await worker_of(ai)
    await leave_after_first_text(ai, "HANG")
    assert await worker_of(ai) != worker


@pytest.mark.parametrize("fault", ["CRASH", "HANG"])
async def test_a_crashed_or_stuck_runtime_is_a_failed_attempt_and_is_restarted(with_words, monkeypatch, fault):
    ai = await with_words()
    worker = await worker_of(ai)
    with monkeypatch.context() as patch:
        patch.setattr(provider_of(ai), "stuck_after_s", 0.5)
        assert steps((await say(ai, fault)).provenance) == [("edge", "crashed"), ("local", None)]
    assert await worker_of(ai) != worker


async def test_a_model_that_repeats_itself_is_stopped_early_and_not_asked_again(with_words):
    record = (await say(await with_words(), "LOOP")).provenance
    assert steps(record) == [("edge", "invalid_output"), ("local", None)]
    assert record.tokens_out < 100


async def test_the_least_relevant_passages_give_way_and_the_others_keep_their_numbers(with_words):
    retrieval = 'retrieval = { namespaces = ["tutor"], query = "text" }'
    template = "{{#sources}}[{{number}}]{{title}} {{text}} {{/sources}}{{text}}"
    ai = await with_words(ON_EDGE + retrieval, window=400, template=template)
    passages = tuple(
        Passage(namespace="tutor", document_id=name, title=name, heading="", text="word " * 100, score=1 / rank)
        for rank, name in enumerate("abcde", 1)
    )

    def run(text):
        request = InferenceRequest(
            actor=host("acme"), capability_key=KEY, inputs={"text": text}, pinned_passages=passages
        )
        return ai.container.run_inference()(request)

    result = await run("why?")
    assert re.findall(r"\[\d]\w", result.output["reply"]) == ["[1]a", "[2]b"]
    assert [each.document_id for each in result.citations] == ["a", "b"]
    with pytest.raises(ChainExhausted, match="context_length"):
        await run("why " * 400)


async def test_offline_the_edge_model_comes_before_the_method_and_a_missing_one_says_what_to_do(tmp_path):
    folders = write_capability(tmp_path, 'edgeModel = "phi-3-mini-4k-instruct"\nfallbackChain = ["manual"]')
    async with hotel_with(tmp_path) as hotel:
        hotel.line.cut()
        desk = await hotel.open_desk(**folders)
        result = await desk.complete("tutor.answer", {"question": "How do I add a capability?"}, tenant="acme")
        assert steps(result.provenance) == [("cloud", "connection"), ("edge", "unavailable"), ("local", None)]
        assert "melmastoon models pull edge" in (await say(desk, "hello")).notices[1]


REAL = {"onnx": (edge_models.onnx, None), "ggml": (edge_models.ggml, "gpt2"), "gguf": (edge_models.gguf, None)}


@pytest.fixture
def real(open_ai):
    async def open_real(kind, **settings):
        path, model_type = await asyncio.to_thread(REAL[kind][0]), REAL[kind][1]
        ai = await open_ai(edge_model=str(path), edge_model_type=model_type, **settings)
        return ai, ai.container.models().resolve("phi-3-mini-4k-instruct")

    return open_real


@pytest.mark.models
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("kind", REAL)
async def test_a_real_runtime_streams_counts_tokens_and_stops_when_cancelled(real, kind):
    ai, model = await real(kind)
    story = (Message("user", "Tell a very long story about the history of the United States of America."),)
    pieces = []
    with pytest.raises(AttemptFailed, match="cut off") as raised:
        await provider_of(ai).generate(model, ModelRequest(messages=story, max_output_tokens=8), pieces.append)
    partial = raised.value.partial
    assert ("".join(pieces), partial.usage.output_tokens) == (partial.text, 8)
    assert re.search(r"[A-Za-z]{3}", partial.text)

    (worker,) = ai.container.workers().pool("edge")._started
    begun = asyncio.Event()
    long = ModelRequest(messages=story, max_output_tokens=900)
    running = asyncio.create_task(provider_of(ai).generate(model, long, lambda _: begun.set()))
    await begun.wait()
    running.cancel()
    with pytest.raises(AttemptFailed, match="cut off") as again:
        await provider_of(ai).generate(model, ModelRequest(messages=story, max_output_tokens=8))
    assert (again.value.partial.text, worker.returncode) == (partial.text, None)


@pytest.mark.models
@pytest.mark.timeout(1200)
async def test_onnx_output_keeps_to_a_schema_that_the_model_would_not_follow(real, tmp_path):
    fields = {"mood": {"enum": ["qzx", "wvk"]}, "stars": {"type": "integer", "minimum": 40, "maximum": 45}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    ai, _ = await real("onnx", **write_capability(tmp_path, ON_EDGE, output=schema))
    result = await say(ai, "Write a poem.")
    assert (steps(result.provenance), result.provenance.model) == ([("edge", None)], "smollm2-135m-int4")


@pytest.mark.models
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("key", ["tutor.answer", "message.draft"])
async def test_onnx_takes_the_schemas_of_the_catalogs_edge_capabilities(real, key):
    ai, model = await real("onnx")
    schema = (await ai.container.bindings().active("acme", key))._format.schema
    request = ModelRequest(
        messages=(Message("user", "Hi"),), max_output_tokens=3, output_format=OutputFormat(key, schema)
    )
    with pytest.raises(AttemptFailed, match="cut off") as raised:
        await provider_of(ai).generate(model, request)
    assert raised.value.partial.text.startswith("{")


@pytest.mark.models
async def test_a_file_that_is_no_model_is_a_failed_attempt(open_ai, tmp_path):
    (file := tmp_path / "broken.gguf").write_bytes(b"GGUF" + bytes(range(256)))
    ai = await open_ai(edge_model=str(file), **write_capability(tmp_path, THEN_METHOD))
    assert (await say(ai, "hello")).provenance.model == "echo"
