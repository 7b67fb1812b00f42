"""Search and the tutor on the real default embedding model."""

import asyncio
from pathlib import Path

import pytest

from melmastoon import Document
from melmastoon_adapters.local import model_pull
from melmastoon_adapters.local.model_store import source_of
from tests.support.waiting import until

pytestmark = pytest.mark.models

DOCUMENTS = [
    Document(id="bikes", text="Bicycles can be rented at the front desk."),
    Document(id="doctor", text="A physician is on call day and night."),
    Document(id="laundry", text="Shirts are washed and ironed within a day."),
]


@pytest.fixture(scope="module")
def model(request):
    store = Path(request.config.cache.mkdir("models"))
    return model_pull.pull("embeddings", source_of("embeddings", None), store, print)


async def best(ai, query):
    return [each.document_id for each in await ai.knowledge.search(query, tenant="acme", limit=1)]


async def test_an_upload_is_found_by_meaning_on_return(open_ai, model):
    ai = await open_ai(embeddings_model=str(model))
    await ai.knowledge.add(DOCUMENTS, tenant="acme")
    assert await best(ai, "I need a doctor") == ["doctor"]
    assert await best(ai, "dirty clothes") == ["laundry"]
    answers = [
        (await ai.complete("tutor.answer", {"question": question}, tenant="acme")).output
        for question in ("Can I hire a bike?", "Is there a sauna?")
    ]
    assert (answers[0]["answer"], answers[1]["found"]) == (DOCUMENTS[0].text, False)


async def test_a_model_that_arrives_later_is_taken_up(open_ai, model, tmp_path):
    ai = await open_ai(embeddings_model=None, models_dir=tmp_path, jobs=True)
    await ai.container.install_manual()([])
    await ai.knowledge.add(DOCUMENTS, tenant="acme")
    assert await best(ai, "I need a doctor") == []
    model_pull.pull("embeddings", source_of("embeddings", None), tmp_path, print, model)
    assert await until(lambda: best(ai, "I need a doctor"), 90) == ["doctor"]


async def test_a_query_does_not_wait_for_a_bulk_upload(open_ai, model):
    ai = await open_ai(embeddings_model=str(model))
    await ai.knowledge.add(DOCUMENTS, tenant="acme")
    embedder = ai.container.embedder()
    bulk = asyncio.create_task(embedder.embed(await embedder.model(), ["Some long text. " * 50] * 100))
    await asyncio.sleep(0)
    assert await best(ai, "I need a doctor") == ["doctor"]
    assert not bulk.done()
    assert len(set(await bulk)) == 1
