import asyncio
import random

import pytest

from melmastoon import Document
from melmastoon_adapters.search import keywords
from melmastoon_adapters.search.index import Index
from melmastoon_core.access import Audience
from melmastoon_core.errors import InvalidInput, NotFound, TooLarge
from tests.support.documents import HashingEmbedder
from tests.support.waiting import until

WORDS = [f"{a}{b}x{c}" for a in "bcdf" for b in "aeiou" for c in "kmp"]


def made_up(rng, name):
    sections = (f"## {rng.choice(WORDS)}\n{' '.join(rng.choices(WORDS, k=12))}" for _ in range(rng.randint(1, 3)))
    return Document(id=name, text="\n".join(sections))


async def found(ai, query, **options):
    return [each.document_id for each in await ai.knowledge.search(query, **{"tenant": "acme", **options})]


async def add(ai, **texts):
    return await ai.knowledge.add([Document(id=name, text=text) for name, text in texts.items()], tenant="acme")


@pytest.mark.parametrize("model", ["", "first"])
async def test_a_ranking_depends_on_neither_the_database_nor_the_edits(open_ai, store, model):
    rng, final = random.Random(1), {}
    edited = await open_ai(**store, overrides={"embedder": HashingEmbedder(model)})
    for _ in range(6):
        batch = [made_up(rng, f"d{n}") for n in rng.sample(range(150), 40)]
        batch += [Document(id=f"twin{rng.random()}", text="baxk cexm") for _ in range(15)]
        final |= {each.id: each for each in batch}
        await edited.knowledge.add(batch, tenant="acme")
        await found(edited, "baxk")
        await edited.knowledge.delete(*(final.pop(name).id for name in rng.sample(sorted(final), 8)), tenant="acme")
    fresh = await open_ai(overrides={"embedder": HashingEmbedder(model)})
    await fresh.knowledge.add(list(final.values())[::-1], tenant="acme")
    for query in ["baxk cexm", *(" ".join(rng.sample(WORDS, 3)) for _ in range(10))]:
        results = await edited.knowledge.search(query, tenant="acme")
        assert len({each.document_id for each in results}) == 10
        assert results == await fresh.knowledge.search(query, tenant="acme")


async def test_keyword_scores_are_the_same_without_numpy(ai, monkeypatch):
    rng = random.Random(2)
    await ai.knowledge.add([made_up(rng, f"d{n}") for n in range(200)], tenant="acme")
    results = []
    for threshold in (0, float("inf")):
        monkeypatch.setattr(keywords, "_WORTH_NUMPY", threshold)
        results.append(await ai.knowledge.search(" ".join(WORDS[:5]), tenant="acme"))
    assert results[0] == results[1] != []


async def test_one_long_document_does_not_hide_the_others(ai):
    await add(ai, long="".join(f"## Part {n}\nTowels towels.\n" for n in range(300)), short="Ask us for fresh towels.")
    assert await found(ai, "towels") == ["long", "short"]


async def test_staff_documents_touch_neither_a_customers_results_nor_their_scores(ai):
    await ai.knowledge.add([Document(id="open", text="The safe is in the wardrobe.", customers=True)], tenant="acme")
    before = await ai.knowledge.search("safe code", tenant="acme", as_customer=True)
    await add(ai, secret="The safe code is 4711.")
    assert await ai.knowledge.search("safe code", tenant="acme", as_customer=True) == before != []
    await ai.knowledge.set_flags("open", tenant="acme", customers=False)
    assert await found(ai, "safe code", as_customer=True) == []
    assert await found(ai, "safe code") == ["secret", "open"]
    assert await found(ai, "safe code", tenant="other") == []


async def test_the_demo_tenants_customers_read_the_manual_and_no_other_staff_page(ai):
    await ai.knowledge.add([Document(id="ops", text="Mirror a folder.")], tenant="demo", namespace="kb_global")

    async def readable(tenant):
        retrieve = ai.container.retrieve()
        passages = await retrieve(tenant, ["kb_global"], "mirror a folder", audience=Audience.CUSTOMER, limit=50)
        return {each.document_id.partition("/")[0] for each in passages}

    assert await readable("demo") == {"manual"}
    assert await readable("acme") == set()


async def test_a_small_change_reads_and_embeds_only_itself(open_ai, monkeypatch):
    embedder = HashingEmbedder()
    ai = await open_ai(overrides={"embedder": embedder})
    await add(ai, a="# Pool\nAt nine.\n# Gym\nAt six.", b="Sauna.")
    await found(ai, "pool")
    indexed, replace = [], Index.replace
    monkeypatch.setattr(Index, "replace", lambda self, ids, chunks: indexed.extend(ids) or replace(self, ids, chunks))
    embedder.embedded.clear()
    assert await add(ai, a="# Pool\nAt ten.\n# Gym\nAt six.", b="Sauna.") == 1
    assert (await ai.knowledge.search("pool", tenant="acme"))[0].text == "At ten."
    assert (indexed, embedder.embedded) == (["a"], ["Pool\nAt ten."])


async def test_a_new_model_embeds_again_and_vectors_are_never_mixed(open_ai, store):
    embedder = HashingEmbedder("")
    ai = await open_ai(**store, jobs=True, overrides={"embedder": embedder})
    await ai.container.install_manual()([])
    await add(ai, a="Bicycles for rent.")
    assert await found(ai, "bicyclette") == []
    for name in ("first", "a second"):
        embedder.name = name
        await add(ai, **{name: "Massages."})
        assert (await ai.knowledge.search("bicycles", tenant="acme"))[0].similarity is None
        assert (await until(lambda: found(ai, "bicyclette")))[0] == "a"
    assert (await ai.knowledge.namespaces(tenant="acme")).items[0].embedded == 3


async def test_a_document_closed_while_it_is_embedded_stays_closed(open_ai):
    embedder = HashingEmbedder()
    ai = await open_ai(overrides={"embedder": embedder})
    await ai.knowledge.add([Document(id="a", text="One.", customers=True)], tenant="acme")
    embed = embedder.embed

    async def close_first(*arguments):
        await ai.knowledge.set_flags("a", tenant="acme", customers=False)
        return await embed(*arguments)

    embedder.embed = close_first
    await ai.knowledge.add([Document(id="a", text="Two.", customers=None)], tenant="acme")
    assert (await ai.knowledge.get("a", tenant="acme")).customers is False


async def test_another_process_sees_a_deletion(open_ai, store):
    writer, reader = await open_ai(**store), await open_ai(**store)
    await add(writer, a="Towels.", b="Towels too.")
    await until(lambda: found(reader, "towels"))
    await writer.knowledge.delete("a", tenant="acme")

    async def gone():
        return await found(reader, "towels") == ["b"]

    assert await until(gone)


async def test_searches_go_on_during_edits(ai):
    rng = random.Random(3)
    await ai.knowledge.add([made_up(rng, f"d{n}") for n in range(700)], tenant="acme")
    edits = [ai.knowledge.add([made_up(rng, f"d{n}")], tenant="acme") for n in range(10)]
    results = await asyncio.gather(*(found(ai, word) for word in WORDS[:20]), *edits)
    assert all(len(each) == 10 for each in results[:20])


async def test_indexes_are_bounded_in_memory(open_ai):
    ai, rng = await open_ai(search_memory_mb=1), random.Random(4)
    documents = [made_up(rng, f"d{n}") for n in range(300)]
    for tenant in "abcdefa":
        await ai.knowledge.add(documents, tenant=tenant)
        assert await found(ai, "baxk", tenant=tenant)
    assert 0 < ai.container.indexes().memory <= 1_000_000


async def test_a_model_that_cannot_run_leaves_keywords_and_names_the_cause(open_ai, tmp_path):
    (tmp_path / "model.onnx").write_text("broken")
    (tmp_path / "tokenizer.json").write_text("{}")
    ai = await open_ai(embeddings_model=str(tmp_path))
    await add(ai, a="Towels.")
    assert await found(ai, "towel") == ["a"]
    assert "cannot be run" in (await ai.knowledge.namespaces(tenant="acme")).keywords_only


async def test_a_missing_model_names_the_command(open_ai, tmp_path):
    ai = await open_ai(embeddings_model=None, models_dir=tmp_path)
    assert "melmastoon models pull embeddings" in (await ai.knowledge.namespaces(tenant="acme")).keywords_only


async def test_a_bad_batch_or_an_unknown_id_changes_nothing(ai):
    await add(ai, a="Towels.")
    with pytest.raises(InvalidInput, match=r"documents\.1\.text"):
        await add(ai, b="Fine.", c=" ")
    with pytest.raises(TooLarge):
        await add(ai, b="x" * 2_000_001)
    with pytest.raises(NotFound, match="nope"):
        await ai.knowledge.delete("a", "nope", tenant="acme")
    assert [each.id for each in await ai.knowledge.entries(tenant="acme")] == ["a"]
