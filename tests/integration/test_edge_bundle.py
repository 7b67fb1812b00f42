import attrs
import pytest

from melmastoon_core.errors import MelmastoonError, NotFound
from melmastoon_core.knowledge.values import Document
from melmastoon_core.sync.contract import BundleRefused, CloudUnreachable, Item
from tests.support.capabilities import REPLY_OUT, TEXT_IN, write_capability
from tests.support.desk import hotel_with
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP

OWN = {
    "key": "acme.greet",
    "inputSchema": TEXT_IN,
    "outputSchema": REPLY_OUT,
    "prompt": {"system": "Greet the guest. Reply as JSON.", "userTemplate": "{{text}}"},
    "primaryModel": "gemini-1.5-flash",
}
ANOMALY_MODEL = "anomaly-model/payment"


@pytest.fixture
async def hotel(tmp_path):
    async with hotel_with(tmp_path) as hotel:
        yield hotel


def page(name, text="The pool opens at nine.", edge=True):
    return Document(id=name, title=name, text=text, edge=edge)


async def texts(desk):
    return {
        e.id: (await desk.knowledge.get(e.id, tenant="acme")).text for e in await desk.knowledge.entries(tenant="acme")
    }


async def test_only_what_is_marked_and_changed_comes_down_and_deletions_follow(tmp_path, store):
    async with hotel_with(tmp_path, **store) as hotel:
        cloud, desk = hotel.cloud, await hotel.open_desk()
        await cloud.knowledge.add([page("a/1"), page("b"), page("c"), page("private", edge=False)], tenant="acme")
        await cloud.knowledge.add([page("theirs")], tenant="other")
        await cloud.catalog.register(OWN, tenant="acme")
        await cloud.container.tenant_data().put("acme", ANOMALY_MODEL, {"features": []})
        await desk.sync.now()
        assert list(await texts(desk)) == ["a/1", "b", "c"]
        assert await desk.container.catalog().capabilities("acme") == await cloud.container.catalog().capabilities(
            "acme"
        )
        assert await desk.container.tenant_data().get("acme", ANOMALY_MODEL) == {"features": []}
        assert (await desk.sync.now()).items_changed == 0

        await cloud.knowledge.add([page("a/1", "The pool opens at ten.")], tenant="acme")
        await cloud.knowledge.set_flags("b", tenant="acme", edge=False)
        await cloud.catalog.remove(OWN["key"], tenant="acme")
        await cloud.container.tenant_data().put("acme", ANOMALY_MODEL, None)
        assert (await desk.sync.now()).items_changed == 4
        assert await texts(desk) == {"a/1": "The pool opens at ten.", "c": "The pool opens at nine."}
        assert await desk.container.tenant_data().get("acme", ANOMALY_MODEL) is None
        with pytest.raises(NotFound):
            await desk.complete(OWN["key"], HELLO, tenant="acme")
        asked = {"names": ["document/tutor/private", "document/tutor/theirs", "data/budget"]}
        answer = await hotel.api.call("POST", "/api/v1/sync/items", asked, token=hotel.api.token("edge"))
        assert answer.json() == {"items": []}


async def test_a_restart_keeps_the_clouds_catalog_and_the_nodes_manual(hotel, tmp_path):
    await hotel.cloud.catalog.change("tutor.answer", {"reviewPolicy": {"key": "all"}}, tenant="acme", platform=True)
    await hotel.cloud.knowledge.add([page("shared")], tenant="acme", namespace="kb_global")
    async with hotel.desk() as desk:
        await desk.sync.now()
    hotel.line.cut()
    desk = await hotel.open_desk()
    held = await desk.complete("tutor.answer", {"question": "When does the pool open?"}, tenant="acme")
    active = await hotel.cloud.prompts.version("tutor.answer", tenant="acme")
    assert (held.status, held.provenance.prompt_version_id) == ("pending_review", active.id)
    await desk.reviews.approve(held.review_id, tenant="acme")
    shared = [each.entries(tenant="acme", namespace="kb_global") for each in (desk.knowledge, hotel.cloud.knowledge)]
    assert await shared[0] == await shared[1]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda item: attrs.evolve(item, body=item.body.replace("nine", "five")),
        lambda i: Item.of(i.name, i.version, "[]"),
    ],
    ids=["changed on the way", "unreadable"],
)
async def test_one_bad_item_keeps_the_whole_bundle_out(hotel, monkeypatch, spoil):
    await hotel.cloud.knowledge.add([page("a"), page("z")], tenant="acme")
    await hotel.cloud.catalog.register(OWN, tenant="acme")
    desk = await hotel.open_desk()
    fetch = desk.container.cloud().items

    async def spoiled(names):
        return [spoil(item) if item.name.endswith("/z") else item for item in await fetch(names)]

    with monkeypatch.context() as patch:
        patch.setattr(desk.container.cloud(), "items", spoiled)
        with pytest.raises(BundleRefused, match="tutor/z"):
            await desk.sync.now()
    assert await texts(desk) == {}
    assert OWN["key"] not in repr(await desk.capabilities(tenant="acme"))
    await desk.sync.now()
    assert list(await texts(desk)) == ["a", "z"]


async def test_a_bundle_cut_midway_applies_nothing_and_goes_on_where_it_was(hotel):
    await hotel.cloud.knowledge.add([page(name, f"{name} word.{' ' * 1_000_000}End.") for name in "ab"], tenant="acme")
    desk = await hotel.open_desk()
    hotel.line.cut_on_answer_to("items", after=1)
    with pytest.raises(CloudUnreachable):
        await desk.sync.now()
    assert await texts(desk) == {}
    hotel.line.restore()
    hotel.line.sent.clear()
    await desk.sync.now()
    assert (list(await texts(desk)), hotel.line.sent.count(b"document/tutor/")) == (["a", "b"], 1)


async def test_a_capability_whose_code_the_node_lacks_is_forwarded_but_never_run_offline(tmp_path):
    async with hotel_with(tmp_path, **write_capability(tmp_path, WITH_LOCAL_STEP)) as hotel:
        desk = await hotel.open_desk()
        await desk.sync.now()
        assert (await desk.complete(KEY, HELLO, tenant="acme")).output
        hotel.line.cut()
        with pytest.raises(MelmastoonError) as raised:
            await desk.complete(KEY, HELLO, tenant="acme")
        assert [problem.path for problem in raised.value.problems] == ["cloud/forward"]
