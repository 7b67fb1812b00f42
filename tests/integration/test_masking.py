import asyncio
import json
import logging

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon.testing import AttemptFailed, ScriptedProvider
from melmastoon_adapters.privacy.masking import Masking
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.models import Message, ModelRequest, OutputFormat, Reply, ToolCall
from tests.support.capabilities import write_capability
from tests.support.http import served
from tests.support.process import cli
from tests.support.upstream import KEY, Upstream, error

NAME = 'Zoé "Z" O\\Neil'
PARTS = [NAME, "Will", "a@b.co", "+93 70 123 4567", "[EMAIL_1]", "[PERSONAL_1]", "[", "[PHONE_", '"', "\n", "Willow"]


def asking(*messages, **fields):
    return ModelRequest(messages=messages, max_output_tokens=9, **fields)


@given(parts=st.lists(st.sampled_from(PARTS), max_size=8), as_json=st.booleans())
async def test_an_echo_comes_back_as_it_was_whole_and_streamed(parts, as_json):
    text, pieces = " ".join(parts), []
    cloud = ScriptedProvider(lambda sent: {"echo": sent.messages[-1].text} if as_json else sent.messages[-1].text)
    output_format = OutputFormat("f", {}) if as_json else None
    request = asking(Message("user", text), personal=(NAME, "Will"), output_format=output_format)
    reply = await Masking(cloud).generate(None, request, pieces.append)
    assert (json.loads(reply.text)["echo"] if as_json else reply.text) == text
    assert "".join(pieces) == reply.text
    sent = repr(cloud.requests[0])
    assert not any(value in sent for value in ("Zoé", "Will ", "a@b.co", "4567"))
    assert sent.count("Willow") == parts.count("Willow")


async def test_a_marked_value_is_masked_in_any_spelling():
    cloud = ScriptedProvider("[PERSONAL_۱]")
    text = json.dumps({"note": f"Hi\n{NAME}"}) + json.dumps(NAME, ensure_ascii=False) + " AMINA, 请给王伟订房"
    reply = await Masking(cloud).generate(None, asking(Message("user", text), personal=(NAME, "Amina", "王伟")))
    expected = '{"note": "Hi\\n[PERSONAL_1]"}"[PERSONAL_1]" [PERSONAL_2], 请给[PERSONAL_3]订房'
    assert (cloud.requests[0].messages[-1].text, reply.text) == (expected, NAME)


async def test_tool_calls_are_masked_and_restored_as_json():
    call = ToolCall(id="1", name="find", arguments='{"passport": "P01234567", "phone": 93701234567}')
    cloud = ScriptedProvider(lambda sent: Reply(text="", tool_calls=sent.messages[1].tool_calls))
    request = asking(Message("assistant", "", (), (call,)), Message("tool", "Found P01234567", tool_call_id="1"))
    reply = await Masking(cloud).generate(None, request)
    assert "1234567" not in repr(cloud.requests[0])
    assert json.loads(reply.tool_calls[0].arguments) == {"passport": "P01234567", "phone": "93701234567"}


async def test_concurrent_guests_each_get_their_own_data_from_a_hosts_provider(open_ai, tmp_path):
    async def echo(request):
        await asyncio.sleep(0.01)
        return {"reply": request.messages[-1].text}

    ai = await open_ai(providers={"gemini": (cloud := ScriptedProvider(echo))}, **write_capability(tmp_path))
    texts = [f"I am guest{n}@example.af" for n in range(5)]
    results = await asyncio.gather(*(ai.complete("test.echo", {"text": text}, tenant="acme") for text in texts))
    assert [each.output["reply"] for each in results] == texts
    assert {each.messages[-1].text for each in cloud.requests} == {"I am [EMAIL_1]"}
    assert "example.af" not in repr([attrs.asdict(each.provenance) for each in results])


@pytest.mark.parametrize("local", [False, True])
async def test_no_key_and_no_guest_reaches_a_log_or_an_error(open_ai, tmp_path, caplog, local):
    caplog.set_level(logging.DEBUG)
    async with Upstream(lambda seen: error(401, "invalid_api_key", f"{KEY} {seen.text}")) as upstream:
        ai = await open_ai(**upstream.settings("openai"), openai_local=local, **write_capability(tmp_path))
        with pytest.raises(MelmastoonError) as raised:
            await ai.complete("test.echo", {"text": "marker@example.af"}, tenant="acme")
    assert ("marker@" in upstream.requests[0].text) == local
    told = f"{raised.value} {[vars(record) for record in caplog.records]}"
    assert "invalid_api_key" in told
    assert not any(secret in told for secret in (KEY, "marker@"))


async def test_redact_over_http_and_the_command_line(ai, tmp_path):
    text = "😀 a@b.co, room 204"
    async with served(ai) as server:
        answer = await server.call("POST", "/api/v1/ai/redact", {"text": text})
        too_long = await server.call("POST", "/api/v1/ai/redact", {"text": "a" * 1_000_001})
        forbidden = await server.call("POST", "/api/v1/ai/redact", {"text": text}, token=server.token("edge"))
    assert answer.json() == {"text": "😀 [EMAIL_1], room 204", "spans": [{"type": "email", "start": 2, "end": 8}]}
    assert (too_long.status_code, forbidden.status_code) == (413, 403)
    assert cli(tmp_path, "redact", stdin=text).stdout == "😀 [EMAIL_1], room 204"


async def test_redact_in_the_library(ai):
    assert (await ai.redact("Call 0701234567. " * 2000)).text == "Call [PHONE_1]. " * 2000


async def test_a_tools_result_is_masked_as_json_dumps_writes_it_and_restored_as_meant():
    guest = {"phone": "۰۷۰۱۲۳۴۵۶۷", "mail": "zoé@hôtel.fr"}
    cloud = ScriptedProvider("[PHONE_1] [EMAIL_1]")
    reply = await Masking(cloud).generate(None, asking(Message("tool", json.dumps(guest), tool_call_id="1")))
    assert cloud.requests[0].messages[-1].text == '{"phone": "[PHONE_1]", "mail": "[EMAIL_1]"}'
    assert reply.text == " ".join(guest.values())


async def test_a_text_that_no_model_takes_is_refused_unscanned():
    cloud = ScriptedProvider("never")
    with pytest.raises(AttemptFailed, match="5,000,000 characters"):
        await Masking(cloud).generate(None, asking(Message("user", "a" * 5_000_001)))
    assert not cloud.requests
