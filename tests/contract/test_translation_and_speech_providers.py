import base64
import io
import json
import math
import struct
import wave

import pytest

from melmastoon_core.inference.models import AttemptFailed, ModelRequest
from tests.support.upstream import Upstream


async def perform(ai, alias, **task):
    model = ai.container.models().resolve(alias)
    request = ModelRequest(messages=(), task=task, max_output_tokens=1)
    reply = await ai.container.models().provider(model).generate(model, request)
    return json.loads(reply.text), reply.usage


async def test_placeholders_markup_and_personal_data_survive_translation(open_ai):
    async with Upstream(lambda seen: seen.json["text"][0].upper()) as upstream:
        ai = await open_ai(**upstream.settings("deepl"))
        text = '<a href="/x">hi</a> {{guest.name}} {room} [#0], mail amina@example.af'
        output, usage = await perform(ai, "deepl", text=text, targetLocale="fa-AF", format="html", formality="more")
        assert output == {"text": '<a href="/x">HI</a> {{guest.name}} {room} [#0], MAIL amina@example.af'}
        sent = upstream.requests[0].json
        assert (sent["target_lang"], sent["formality"], "tag_handling" in sent) == ("PRS", "prefer_more", False)
        assert "amina" not in upstream.requests[0].text
        assert usage.characters == len(sent["text"][0])

        text = "# hi\n- **see** [map](/a/b) `code`"
        output, _ = await perform(ai, "deepl", text=text, targetLocale="en", sourceLocale="fr-CA", format="markdown")
        assert output == {"text": "# HI\n- **SEE** [MAP](/a/b) `code`"}
        assert [upstream.requests[1].json[name] for name in ("target_lang", "source_lang")] == ["EN-GB", "FR"]

        upstream.answers = ["Bonjour"]
        with pytest.raises(AttemptFailed, match="lost a placeholder"):
            await perform(ai, "deepl", text="Hello {name}", targetLocale="fr")


async def test_long_audio_goes_in_parts_and_comes_back_as_one_transcript(open_ai, tmp_path):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(struct.pack("<8000h", *(int(9000 * math.sin(n / 4)) for n in range(8000))) * 70)
    audio = {"mimeType": "audio/wav", "data": base64.b64encode(file.getvalue()).decode()}
    async with Upstream("hello") as upstream:
        ai = await open_ai(**upstream.google_settings(tmp_path))
        output, usage = await perform(ai, "chirp-2", audio=audio, language="ps")
    assert (output["text"], output["durationSeconds"], usage.audio_seconds) == ("hello hello", 70, 2)
    assert output["segments"][0]["end"] <= output["segments"][1]["start"] <= 60
    assert upstream.requests[0].path == "/v2/projects/hotel/locations/europe-west4/recognizers/_:recognize"
    assert upstream.requests[0].json["config"]["languageCodes"] == ["ps-AF"]
