"""What one conversation does never holds up another."""

import asyncio

import pytest

from melmastoon_core.chat.values import Question
from melmastoon_core.errors import Unavailable
from tests.support.chat import answer
from tests.support.waiting import until


@pytest.fixture
async def ai(open_ai, store):
    ai = await open_ai(agent="external", messages_per_minute=100_000, **store)
    for project in ("busy", "quiet"):
        await ai.chat.register_project(project, customer="c1", tenant="acme")
    return ai


async def test_a_flood_in_one_project_waits_alone_and_is_answered_in_order(ai):
    go_on, asked = asyncio.Event(), {"busy": [], "quiet": []}

    async def agent(thread, request):
        asked[thread.project_id].append(request.message_id)
        if thread.project_id == "busy":
            await go_on.wait()
        return answer(thread.id, request.message_id)

    ai.chat.answer_with(agent)
    busy, send, log = (
        await ai.container.open_thread()("c1", "busy"),
        ai.container.send_message(),
        ai.container.message_log(),
    )
    flood = await asyncio.gather(*[await send.begin(busy, Question(str(n))) for n in range(1010)])
    await ai.chat.send("quiet", "Hello?", customer="c1")
    await until(lambda: ai.chat.state("quiet", customer="c1"))
    assert log.relayed < flood[0]
    go_on.set()
    await until(lambda: len(asked["busy"]) > 60)
    assert asked["busy"][:60] == flood[:60]
    assert flood[50] <= log.relayed < asked["busy"][-1] + 1


async def test_an_agent_that_is_unavailable_to_one_question_tries_that_one_again_and_breaks_off_no_other(ai):
    asked = []

    async def agent(thread, request):
        asked.append(request.content)
        if request.content == "slow":
            await until(lambda: asked.count("unlucky") >= 3)
        elif asked.count("unlucky") < 3:
            raise Unavailable("Busy.")
        return answer(thread.id, request.message_id)

    await ai.chat.send("quiet", "slow", customer="c1")
    await ai.chat.send("busy", "unlucky", customer="c1")
    ai.chat.answer_with(agent)
    await until(lambda: ai.container.message_log().relayed >= 2)
    assert (await ai.chat.state("busy", customer="c1")).status == "planning"
    assert sorted(asked) == ["slow", *["unlucky"] * 3]
