import base64
import io
import json
import sys
import wave
from itertools import pairwise

import numpy as np
import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.capability_folders import BUILT_IN
from melmastoon_adapters.local import audio
from melmastoon_adapters.local.audio import RATE, duration_of, pieces, split_for_cloud
from melmastoon_core.capabilities.audio_transcribe.rules import TranscriptRules
from melmastoon_core.errors import InvalidInput
from tests.support import converted_models
from tests.support.capabilities import failed_graders
from tests.support.process import cli
from tests.support.recordings import FORMATS, encoded

KEY = "audio.transcribe"
EXAMPLE = json.loads((BUILT_IN / "audio_transcribe/example.json").read_text())
VOICE_NOTE = base64.b64decode(EXAMPLE["audio"]["data"])


def tone(seconds):
    return 8000 * np.sin(np.arange(int(seconds * RATE)) / 5)


def silence(seconds):
    return np.zeros(int(seconds * RATE))


def inputs(data, **more):
    return {"audio": {"mimeType": "audio/wav", "data": base64.b64encode(data).decode()}, **more}


@pytest.fixture
async def without_model(open_ai, tmp_path):
    return await open_ai(models_dir=tmp_path)


@pytest.fixture
def whisper():
    return str(converted_models.whisper())


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_decodes_from_stereo_at_another_rate(kind):
    assert duration_of(encoded(tone(2), kind, rate=48_000, layout="stereo")) == pytest.approx(2, abs=0.1)


def test_a_long_recording_is_cut_in_its_pauses_and_loses_nothing():
    sound = np.concatenate([tone(8), silence(0.4), tone(7), silence(0.4), tone(5)]).astype(np.int16)
    parts = split_for_cloud(encoded(sound, "wav"), 10)
    assert [end for _, end, _ in parts] == pytest.approx([8.2, 15.6, 20.8], abs=0.15)
    assert all(end == pytest.approx(start) for (_, end, _), (start, _, _) in pairwise(parts))
    assert b"".join(frames_of(wav) for _, _, wav in parts) == sound.tobytes()


def frames_of(wav):
    with wave.open(io.BytesIO(wav)) as reader:
        assert (reader.getframerate(), reader.getnchannels()) == (RATE, 1)
        return reader.readframes(reader.getnframes())


def test_a_playlist_cannot_open_the_file_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "private.wav").write_bytes(encoded(tone(1), "wav"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match="is corrupt, or is not WAV"):
        split_for_cloud(b"ffconcat version 1.0\nfile private.wav\n", 10)


def test_a_recording_past_the_limit_is_refused_before_it_is_decoded(monkeypatch):
    monkeypatch.setattr(audio, "MAX_HOURS", 0.001)
    with pytest.raises(InvalidInput, match="is longer than"):
        next(pieces(encoded(tone(5), "ogg"), 1))


async def test_with_no_model_it_is_queued_and_the_command_is_named(without_model):
    result = await without_model.complete(KEY, EXAMPLE, tenant="acme")
    assert (result.status, result.output) == ("queued", None)
    assert "melmastoon models pull speech" in result.notices[0]


async def test_a_missing_extra_is_named(ai, tmp_path, monkeypatch):
    (tmp_path / "faster_whisper.py").write_text("raise ModuleNotFoundError(name='faster_whisper')")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    assert 'pip install ".[speech]"' in (await ai.complete(KEY, EXAMPLE, tenant="acme")).notices[0]


async def test_a_bad_file_is_refused_with_its_cause_rather_than_queued(without_model):
    wav = encoded(tone(1), "wav")
    causes = {
        b"": "is empty",
        b"Dear guest, this is a letter.": "none of these formats",
        wav[:5000]: "cut short",
        audio._wav(np.zeros(0, np.int16)): "holds no sound",
        b"OggS" + bytes(range(256)) * 20: "is corrupt",
        encoded(tone(3), "m4a")[:3000]: "is corrupt",
        wav + bytes(18_000_000): "larger than 18 MB",
    }
    for data, cause in causes.items():
        with pytest.raises(InvalidInput, match=cause):
            await without_model.complete(KEY, inputs(data), tenant="acme")


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "completed"),
        ({"text": "Three towels."}, "queued"),
        ({"durationSeconds": 1}, "queued"),
        ({"segments": [{"start": 2, "end": 1, "text": "Two towels."}]}, "queued"),
    ],
)
async def test_a_cloud_transcript_must_fit_its_segments(open_ai, tmp_path, change, status):
    reply = {"text": "Two towels.", "durationSeconds": 3, "segments": [{"start": 0, "end": 2, "text": "Two towels."}]}
    chirp = ScriptedProvider(reply | change)
    ai = await open_ai(providers={"speech": chirp}, models_dir=tmp_path)
    assert (await ai.complete(KEY, EXAMPLE, tenant="acme")).status == status
    assert chirp.requests[0].task == EXAMPLE


def test_a_larger_recording_gets_more_time():
    rules = TranscriptRules()
    assert rules.extra_timeout_ms(EXAMPLE) < 10_000
    assert rules.extra_timeout_ms(inputs(bytes(5_000_000))) > 1_800_000
    assert rules.extra_timeout_ms({"audio": 7}) == 0


def test_a_batch_reports_each_file_on_a_line(tmp_path):
    (tmp_path / "bad.mp3").write_bytes(b"")
    (tmp_path / "note.ogg").write_bytes(VOICE_NOTE)
    done = cli(tmp_path, "transcribe", "--json", "bad.mp3", "note.ogg", check=False, MELMASTOON_MODELS_DIR=tmp_path)
    bad, note = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, bad["error"]["detail"], note["status"]) == (1, "The file is empty.", "queued")


@pytest.mark.models
@pytest.mark.timeout(1800)
class TestWithWhisper:
    async def test_it_passes_the_whole_suite(self, open_ai, whisper):
        assert await failed_graders(await open_ai(speech_model=whisper), KEY) == []

    async def test_times_count_from_the_start_of_a_long_recording(self, open_ai, whisper):
        ((_, said),) = pieces(VOICE_NOTE, 60)
        sound = np.concatenate([said, silence(300), said, silence(5)])
        ai = await open_ai(speech_model=whisper)
        segments = (await ai.complete(KEY, inputs(encoded(sound, "flac")), tenant="acme")).output["segments"]
        assert ["towels" in segment["text"] for segment in segments] == [True, True]
        assert [segment["start"] for segment in segments] == pytest.approx([0, 300 + len(said) / RATE], abs=1)

    async def test_dari_is_known_and_a_language_that_is_not_is_left_to_the_cloud(self, open_ai, whisper):
        ai = await open_ai(speech_model=whisper)
        quiet = encoded(silence(1), "wav")
        assert (await ai.complete(KEY, inputs(quiet, language="prs-AF"), tenant="acme")).output["language"] == "fa"
        assert (await ai.complete(KEY, inputs(quiet, language="zu"), tenant="acme")).status == "queued"

    def test_the_command_prints_segments_with_their_times(self, tmp_path, whisper):
        (tmp_path / "note.ogg").write_bytes(VOICE_NOTE)
        printed = cli(tmp_path, "transcribe", "--times", "note.ogg", MELMASTOON_SPEECH_MODEL=whisper).stdout
        assert printed.startswith("[0:00:00 - 0:00:0")
        assert "towels" in printed
