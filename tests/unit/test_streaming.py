import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon_core.inference.errors import StreamBroken
from melmastoon_core.inference.json_in_text import FieldStream
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, cut_off, engine, last_record, reply

values = st.recursive(
    st.none() | st.integers() | st.text() | st.just("reply"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("reply") | st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(st.text(), values, values, st.booleans(), st.integers(1, 9))
def test_a_field_streams_whole_however_its_json_is_cut(text, before, after, ascii_only, size):
    written = "```json\n" + json.dumps({"a": before, "reply": text, "z": after}, ensure_ascii=ascii_only, indent=1)
    pieces = []
    stream = FieldStream("reply", pieces.append)
    for start in range(0, len(written), size):
        stream(written[start : start + size])
    assert "".join(pieces) == text.replace("\x00", "\ufffd")


async def read(ai, seen):
    async with ai.stream(KEY, HELLO, tenant="acme") as stream:
        async for piece in stream:
            seen.append(piece)
        return await stream.result()


async def test_a_failure_before_any_text_falls_back_unseen(open_ai, tmp_path):
    ai, *_ = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, gemini=[cut_off('{"rep')], anthropic=[reply("second")])
    seen = []
    result = await read(ai, seen)
    assert "".join(seen) == result.output["reply"] == "second"


@pytest.mark.parametrize("first", [cut_off('{"reply": "half an ans'), '{"reply": "half an ans", "extra": 1}'])
async def test_a_failure_after_text_is_explicit_and_nothing_is_spliced_or_cached(open_ai, tmp_path, first):
    answers = {"gemini": [first, reply("later")], "anthropic": [reply("second")]}
    ai, _, anthropic = await engine(open_ai, tmp_path, WITH_LOCAL_STEP, **answers)
    seen = []
    with pytest.raises(StreamBroken):
        await read(ai, seen)
    assert "".join(seen) == "half an ans"
    assert not anthropic.requests
    assert (await last_record(ai)).status == "failed"
    assert (await ai.complete(KEY, HELLO, tenant="acme")).output == reply("later")


async def test_a_gated_capability_sends_no_text(open_ai, tmp_path):
    ai, _ = await engine(open_ai, tmp_path, 'reviewPolicy = { key = "always" }', gemini=[reply("secret")])
    seen = []
    result = await read(ai, seen)
    assert (seen, result.status, result.output) == ([], "pending_review", None)
