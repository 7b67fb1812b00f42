"""The promises of the conversation store, on both databases."""

import asyncio

import pytest

from melmastoon_adapters.sql.group_commit import GroupCommit
from melmastoon_core.chat.errors import BadResponse, MessageIdReused, ProjectNotFound
from melmastoon_core.chat.values import Question
from melmastoon_core.errors import InvalidInput, Unavailable
from tests.support.chat import answer

C1 = {"customer": "c1"}


@pytest.fixture
async def ai(open_ai, store):
    ai = await open_ai(agent="external", messages_per_minute=100_000, **store)
    await ai.chat.register_project("p1", customer="c1", tenant="acme")
    return ai


@pytest.fixture
async def thread(ai):
    return await ai.container.open_thread()("c1", "p1")


async def contents(ai):
    return [message.content for message in reversed((await ai.chat.history("p1", **C1, limit=100)).data)]


async def take(pushes, count):
    async with asyncio.timeout(30):
        return [await anext(pushes) for _ in range(count)]


async def test_a_project_is_its_customers_and_its_tenants_alone(ai):
    with pytest.raises(ProjectNotFound):
        await ai.chat.history("p1", customer="c2")
    with pytest.raises(ProjectNotFound):
        await ai.chat.register_project("p1", customer="c2", tenant="rival")
    threads = await asyncio.gather(*(ai.container.open_thread()("c1", "p1") for _ in range(5)))
    assert len(set(threads)) == 1


async def test_a_burst_keeps_its_order_and_pages_newest_first(ai, thread):
    send = ai.container.send_message()
    ids = await asyncio.gather(*[await send.begin(thread, Question(str(n))) for n in range(1100)])
    assert ids == sorted(set(ids))
    page = await ai.chat.history("p1", **C1, page=2, limit=3)
    assert ([message.content for message in page.data], page.meta.total) == (["1096", "1095", "1094"], 1100)
    await ai.chat.send("p1", "one more", **C1)
    assert (await ai.chat.history("p1", **C1)).meta.total == 1101


async def test_a_client_message_id_is_stored_once_across_instances(ai, open_ai, store):
    other = await open_ai(agent="external", **store)
    for n in range(10):
        sends = (each.chat.send("p1", f"Hi {n}", **C1, client_message_id=f"m{n}") for each in (ai, other, ai, other))
        assert len(set(await asyncio.gather(*sends))) == 1
    with pytest.raises(MessageIdReused):
        await ai.chat.send("p1", "Other", **C1, client_message_id="m0")
    assert await contents(ai) == [f"Hi {n}" for n in range(10)]


async def test_a_repeat_is_stored_and_pushed_once_and_other_responses_are_all_kept(ai, thread):
    asked = await ai.chat.send("p1", "Q", **C1)
    async with ai.chat.listen("p1", **C1) as pushes:
        await ai.container.handle_agent_response().many([answer(thread.id, asked, text) for text in "AAB"])
        for text in "AC":
            await ai.chat.respond(answer(thread.id, asked, text))
        assert [push.data["response"] for push in await take(pushes, 3)] == ["A", "B", "C"]
    assert await contents(ai) == ["Q", "A", "B", "C"]


async def test_an_older_state_never_overwrites_a_newer_one(ai, thread):
    first, second = [await ai.chat.send("p1", text, **C1) for text in "12"]
    await ai.chat.respond(answer(thread.id, second, phase="new", plan={"a": 1}, extra={"mood": "calm"}))
    await ai.chat.respond(answer(thread.id, first, phase="old"))
    state = await ai.chat.state("p1", **C1)
    assert (state.status, state.data) == (
        "new",
        {"phase": "new", "isComplete": False, "plan": {"a": 1}, "mood": "calm"},
    )


@pytest.mark.parametrize("message_id", [-1, 2, 2**53 - 1, 2**63])
async def test_a_response_to_a_message_never_sent_cannot_pin_the_state(ai, thread, message_id):
    asked = await ai.chat.send("p1", "Q", **C1)
    with pytest.raises(BadResponse, match="messageId"):
        await ai.chat.respond(answer(thread.id, message_id, phase="pinned"))
    await ai.chat.respond(answer(thread.id, asked, phase="real"))
    assert (await ai.chat.state("p1", **C1)).status == "real"


async def test_unstorable_text_harms_no_other_message(ai, thread):
    sends = (ai.chat.send("p1", text, **C1) for text in ("a\x00b", "fine", "\ud83d"))
    nul, asked, half = await asyncio.gather(*sends, return_exceptions=True)
    assert (type(nul), type(half)) == (InvalidInput, InvalidInput)
    await ai.chat.respond(answer(thread.id, asked, "x\x00y\ud83d", phase="p\x00", plan={"k": "\x00"}))
    assert await contents(ai) == ["fine", "x\ufffdy\ufffd"]
    assert (await ai.chat.state("p1", **C1)).data["plan"] == {"k": "\x00"}


async def test_an_external_response_gets_a_record_of_its_own_whatever_it_claims(ai, thread):
    asked = await ai.chat.send("p1", "Q", **C1)
    staff = await ai.complete("tutor.answer", {"question": "Anything?"}, tenant="acme")
    await ai.chat.respond(answer(thread.id, asked, extra={"provenanceId": staff.provenance.id}))
    stored = (await ai.chat.history("p1", **C1)).data[0]
    assert (await ai.provenance(stored.provenance_id, tenant="acme")).provider == "external-agent"


async def test_a_failure_is_pushed_and_replayed_but_is_no_message_and_never_follows_an_answer(ai, thread):
    answered, lost = [await ai.chat.send("p1", text, **C1) for text in "12"]
    await ai.chat.respond(answer(thread.id, answered))
    for message_id in (answered, lost, lost):
        await ai.container.conversations().append_failure(thread, message_id, "CODE")
    assert (await ai.chat.state("p1", **C1)).status == "failed"
    await ai.chat.respond(answer(thread.id, lost, "Late"))
    async with ai.chat.listen("p1", **C1, after=0) as pushes:
        seen = [(push.event, push.data["messageId"]) for push in await take(pushes, 3)]
    assert seen == [("message", answered), ("messageFailed", lost), ("message", lost)]
    assert await contents(ai) == ["1", "2", "Yes", "Late"]


async def test_without_redis_a_listener_gets_every_instances_answers_in_order_while_it_replays(
    ai, thread, open_ai, store
):
    other = await open_ai(agent="external", **store)
    asked = await ai.chat.send("p1", "Q", **C1)
    await other.container.handle_agent_response().many([answer(thread.id, asked, str(n)) for n in range(120)])
    async with ai.chat.listen("p1", **C1, after=0) as pushes:
        for n in range(120, 150):
            await (ai, other)[n % 2].chat.respond(answer(thread.id, asked, str(n)))
        await other.container.handle_agent_response().many([answer(thread.id, asked, str(n)) for n in range(150, 400)])
        assert [push.data["response"] for push in await take(pushes, 400)] == list(map(str, range(400)))


async def test_an_answer_whose_commit_seemed_to_fail_is_still_pushed(ai, thread, monkeypatch):
    asked = await ai.chat.send("p1", "Q", **C1)
    write = GroupCommit._write

    async def reply_lost(self, batch):
        await write(self, batch)
        raise Unavailable("The connection dropped after COMMIT.")

    async with ai.chat.listen("p1", **C1) as pushes:
        with monkeypatch.context() as patch:
            patch.setattr(GroupCommit, "_write", reply_lost)
            patch.setattr(ai.container.message_log(), "_committed", lambda commit: None)
            with pytest.raises(Unavailable):
                await ai.chat.respond(answer(thread.id, asked, "A"))
        for text in "AB":
            await ai.chat.respond(answer(thread.id, asked, text))
        assert [push.data["response"] for push in await take(pushes, 2)] == ["A", "B"]


async def test_a_hosts_own_agent_answers_in_order_and_its_errors_reach_the_customer(ai):
    async def agent(thread, request):
        await asyncio.sleep(0.05 if request.content == "slow" else 0)
        if request.content == "bad":
            raise InvalidInput("No.")
        return answer(thread.id, request.message_id, request.content.upper())

    async with ai.chat.listen("p1", **C1) as pushes:
        await ai.chat.send("p1", "slow", **C1)
        ai.chat.answer_with(agent)
        for text in ("bad", "quick"):
            await ai.chat.send("p1", text, **C1)
        seen = [push.data.get("response") or push.data["code"] for push in await take(pushes, 3)]
    assert seen == ["SLOW", InvalidInput.code, "QUICK"]
