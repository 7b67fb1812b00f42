"""The gateway and the agent worker on a real RabbitMQ."""

import asyncio
import contextlib
import json
import subprocess
from datetime import timedelta

import aiormq
import jsonschema
import pytest

from melmastoon.testing import ManualClock, temporary_instance
from melmastoon_adapters.amqp.worker import AgentWorker
from melmastoon_adapters.chat.wire import schema
from melmastoon_core.errors import Unavailable
from melmastoon_core.knowledge.values import Document
from tests.support import process
from tests.support.chat import answer, as_variables, chat_client, external_agent, queue_settings
from tests.support.http import served
from tests.support.waiting import until


@pytest.fixture
def settings(rabbitmq, tmp_path):
    return {**queue_settings(rabbitmq), "data_dir": tmp_path / "data"}


@pytest.fixture
async def chat(open_ai, rabbitmq, settings):
    """The server, with a connected `guest` and an `agent`."""
    async with contextlib.AsyncExitStack() as stack:
        server = await stack.enter_async_context(served(await open_ai(jobs=True, **settings)))
        await server.ai.chat.register_project("p1", customer="c1", tenant="acme")
        server.agent = await stack.enter_async_context(external_agent(rabbitmq, settings))
        await until(server.ai.container.broker().is_ready)
        server.guest = await stack.enter_async_context(chat_client(server.url, server.customer_token("c1")))
        yield server


async def test_large_messages_travel_whole_and_a_repeated_response_is_pushed_once(chat):
    text = "я" * 400_000
    asked = await chat.guest.send(text)
    request = await chat.agent.request()
    assert (request["messageId"], request["content"]) == (asked, text)
    for response in (text, text, "half \ud83d", "end"):
        await chat.agent.respond(request, response)
    assert await chat.guest.texts(3) == [text, "half \ufffd", "end"]


async def test_a_bad_response_is_kept_with_its_reason_and_can_be_mended_and_replayed(chat, settings, tmp_path):
    await chat.guest.send("Q")
    request = await chat.agent.request()
    await chat.agent.publish(b"")
    await chat.agent.respond(request, "Mended", isComplete="yes")
    await chat.agent.respond(request, "Good")
    assert await chat.guest.texts(1) == ["Good"]

    async def dead_letters(*arguments, **options):
        return await asyncio.to_thread(process.cli, tmp_path, "chat", "dead-letters", *arguments, **options)

    empty, mistyped = json.loads((await dead_letters("--json")).stdout)
    assert "not JSON" in empty["reason"]
    assert "isComplete" in mistyped["reason"]
    mended = json.dumps({**json.loads(mistyped["body"]), "isComplete": True})
    await dead_letters(mistyped["id"], "--replay", "--body", "-", stdin=mended)
    assert await chat.guest.texts(2) == ["Good", "Mended"]
    again = await dead_letters("--replay", check=False)
    assert (again.returncode, again.stdout.strip()) == (1, "0 replayed, 1 refused again.")


async def test_a_passing_database_failure_is_retried_in_order(chat, monkeypatch):
    await chat.guest.send("Q")
    request = await chat.agent.request()
    conversations = chat.ai.container.conversations()
    append, failures = conversations.append_answers, [Unavailable("Away.")] * 2

    async def flaky(answers):
        if failures:
            raise failures.pop()
        return await append(answers)

    monkeypatch.setattr(conversations, "append_answers", flaky)
    for text in "ABC":
        await chat.agent.respond(request, text)
    assert await chat.guest.texts(3) == ["A", "B", "C"]
    assert [letter async for letter in chat.ai.container.dead_letters().all()] == []


async def test_an_expired_request_is_reported_and_still_reaches_other_dead_letter_queues(chat, settings):
    channel = chat.agent.channel
    theirs = (await channel.queue_declare("", exclusive=True)).queue
    await channel.queue_bind(theirs, "ai.dlx", "")
    asked = await chat.guest.send("Q")
    request = (await chat.agent.take()).body
    await channel.basic_publish(b"somebody else's", exchange="ai.dlx")
    # The queue's own ten minutes are too long to wait for.
    expiring = aiormq.spec.Basic.Properties(expiration="1")
    await channel.basic_publish(request, exchange=settings["rabbitmq_request_exchange"], properties=expiring)
    assert await chat.guest.got("messageFailed") == [{"messageId": asked, "code": "MELMASTOON.CHAT.REQUEST_EXPIRED"}]
    assert (await chat.ai.chat.state("p1", customer="c1")).status == "failed"
    assert [(await chat.agent.take(theirs)).body for _ in range(2)] == [b"somebody else's", request]


async def test_a_dead_letter_exchange_of_another_type_is_left_alone(open_ai, rabbitmq, settings):
    async with aiormq.Connection(rabbitmq.url) as connection:
        channel = await connection.channel()
        await channel.exchange_delete("ai.dlx")
        await channel.exchange_declare("ai.dlx", exchange_type="topic", durable=True)
        ai = await open_ai(**settings)
        await ai.chat.start()
        await until(ai.container.broker().is_ready)
        await channel.exchange_declare("ai.dlx", exchange_type="topic", durable=True)
        assert (await channel.queue_declare(settings["rabbitmq_responses_queue"], passive=True)).consumer_count == 1


async def test_deleted_queues_are_declared_again_and_no_request_is_lost_meanwhile(chat, settings):
    for queue in ("rabbitmq_request_queue", "rabbitmq_responses_queue"):
        await chat.agent.channel.queue_delete(settings[queue])
    for text in "AB":
        await chat.guest.send(text)
    await until(lambda: not chat.ai.container.message_log().owes_requests and chat.ai.container.broker().is_ready())
    requests = [await chat.agent.request() for _ in range(2)]
    assert [request["content"] for request in requests] == ["A", "B"]
    await chat.agent.respond(requests[0])
    assert await chat.guest.texts(1) == ["Yes"]


async def test_events_reach_the_topic_exchange_and_an_external_answer_makes_none(chat, settings):
    queue = (await chat.agent.channel.queue_declare("", exclusive=True)).queue
    await chat.agent.channel.queue_bind(queue, settings["rabbitmq_events_exchange"], "melmastoon.#.inference.#")
    await chat.guest.send("Q")
    await chat.agent.respond(await chat.agent.request())
    await chat.guest.got("message")
    result = await chat.ai.complete("tutor.answer", {"question": "Anything?"}, tenant="acme")
    event = await chat.agent.take(queue)
    assert event.delivery.routing_key == "melmastoon.ai_orchestrator.inference.completed.v1"
    assert event.header.properties.message_id == json.loads(event.body)["id"] == result.provenance.id
    jsonschema.validate(json.loads(event.body), schema("event"))


async def test_the_worker_answers_once_under_its_own_provenance_and_stops_cleanly(chat, settings, tmp_path):
    rules = Document(id="rules", title="Rules", text="Breakfast is served from 7 to 10.", customers=True)
    await chat.ai.knowledge.add([rules], tenant="acme")
    first = await chat.guest.send("When is breakfast served?")
    request = (await chat.agent.take()).body
    for body in (request, b"{}", request):
        await chat.agent.channel.basic_publish(body, exchange=settings["rabbitmq_request_exchange"])
    second = await chat.guest.send("Is breakfast served at 8?")
    variables = process.environment(tmp_path, **as_variables(settings))
    worker = subprocess.Popen([*process.COMMAND, "agent"], env=variables, cwd=tmp_path)
    try:
        answers = await chat.guest.got("message", 2)
        worker.terminate()
        assert await asyncio.to_thread(worker.wait, 30) == 0
    finally:
        worker.kill()
    assert [each["messageId"] for each in answers] == [first, second]
    stored = (await chat.ai.chat.history("p1", customer="c1")).data[1]
    assert stored.provenance_id == answers[0]["plan"]["provenance"]["id"]
    assert (await chat.ai.provenance(stored.provenance_id, tenant="acme")).capability_key == "tutor.answer"
    left = await chat.agent.channel.queue_declare(settings["rabbitmq_request_queue"], passive=True)
    assert left.message_count == 0


async def test_sigterm_passes_on_what_was_acknowledged_and_a_restart_repeats_none(rabbitmq, settings, tmp_path):
    with process.ServerProcess(tmp_path, **as_variables(settings)) as server:
        async with temporary_instance(data_dir=settings["data_dir"]) as ai:
            await ai.chat.register_project("p1", customer="c1", tenant="acme")
            token = ai.container.tokens().for_customer("c1", timedelta(hours=1))
        async with external_agent(rabbitmq, settings) as agent:
            async with chat_client(server.url, token) as guest:
                await guest.send("first")
                assert (await agent.request())["content"] == "first"
                for n in range(20):
                    await guest.emit("sendMessage", {"content": str(n)})
                await guest.got("messageSent", 2)
                assert await asyncio.to_thread(server.stop) == 0
                await guest.got("disconnect")
            acknowledged = [each["messageId"] for each in guest.seen["messageSent"][1:]]
            assert [(await agent.request())["messageId"] for _ in acknowledged] == acknowledged
            await asyncio.to_thread(server.start)
            async with chat_client(server.url, token) as guest:
                assert await guest.send("last") == (await agent.request())["messageId"]
    assert '"level":"error"' not in server.log.read_text()


async def test_a_flood_in_one_project_does_not_fill_the_workers_window(chat):
    await chat.ai.chat.register_project("p2", customer="c2", tenant="acme")
    go_on, c = asyncio.Event(), chat.ai.container

    async def agent(thread, request):
        if thread.project_id == "p1":
            await go_on.wait()
        return answer(thread.id, request.message_id, request.content)

    flood = [str(n) for n in range(120)]
    for text in flood:
        await chat.ai.chat.send("p1", text, customer="c1")
    await chat.ai.chat.send("p2", "Hello?", customer="c2")
    worker = AgentWorker(c.conversations(), agent)
    c.background().keep_running("worker", lambda: c.broker().run("agent", worker.work))
    await until(lambda: chat.ai.chat.state("p2", customer="c2"))
    go_on.set()
    assert await chat.guest.texts(120) == flood


async def test_events_stop_gathering_a_week_after_rabbitmq_is_unset_but_not_before(open_ai, rabbitmq, settings):
    async with temporary_instance(jobs=True, **settings):
        pass
    clock = ManualClock()
    ai = await open_ai(data_dir=settings["data_dir"], overrides={"clock": clock})
    events, outbox = ai.container.events(), ai.container.outbox()
    await ai.complete("tutor.answer", {"question": "Anything?"}, tenant="acme")
    clock.advance(days=6)
    await events.end_if_abandoned("rabbitmq", clock.now())
    assert await outbox.waiting("events.rabbitmq", 1)

    clock.advance(days=2)
    await open_ai(jobs=True, data_dir=settings["data_dir"], overrides={"clock": clock})

    async def ended():
        return not events.any_subscriber and not await outbox.waiting("events.rabbitmq", 1)

    await until(ended)
