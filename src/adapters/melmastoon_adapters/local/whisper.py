"""The method `local/whisper`."""

import ctypes
import functools
import os
import platform
import re
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import get_speech_timestamps

from melmastoon_adapters.local.audio import RATE, duration_of, pieces
from melmastoon_adapters.local.model_store import ModelMissing, local_model
from melmastoon_core.catalog.media import bytes_of
from melmastoon_core.catalog.rules import Job
from melmastoon_core.inference.models import AttemptFailed, Failure
from melmastoon_core.json_values import JsonObject

_PIECE_S = 120
# Whisper knows Dari as Persian, and has no three-letter codes for our other languages.
_WHISPER_CODES = {"prs": "fa", "fas": "fa", "pus": "ps", "pbt": "ps", "ara": "ar", "fra": "fr", "eng": "en"}
# Without tokenizer.json, faster-whisper would download one.
_FILES = ("model.bin", "tokenizer.json")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def transcribe(job: Job, speech_model: str | None, models_dir: Path | None) -> JsonObject:
    data = bytes_of(job.inputs, "audio")
    # Before the model is looked for, so that a corrupt file is refused rather than queued.
    duration = duration_of(data)
    try:
        model = _loaded(local_model("speech", speech_model, models_dir))
    except ModelMissing as error:
        raise AttemptFailed(Failure.UNAVAILABLE, error.detail) from None
    language = _whisper_code(job.inputs.get("language"), model)
    segments = []
    for offset, piece in pieces(data, _PIECE_S):
        sound = piece.astype(np.float32) / 32768
        # Given silence or noise, whisper makes up words.
        if not get_speech_timestamps(sound):
            continue
        heard, about = model.transcribe(
            sound, language=language, vad_filter=True, condition_on_previous_text=False, temperature=(0, 0.3, 0.6)
        )
        language, length = about.language, len(piece) / RATE
        for segment in heard:
            if segment.text.strip() and segment.start < length:
                start, end = (round(offset + float(min(time, length)), 2) for time in (segment.start, segment.end))
                segments.append({"start": start, "end": max(start, end), "text": segment.text.strip()})
    text = " ".join(str(segment["text"]) for segment in segments)
    return {"text": text, "language": language, "durationSeconds": round(duration, 2), "segments": segments}


@functools.lru_cache(maxsize=1)
def _loaded(folder: Path) -> WhisperModel:
    unusable = ModelMissing(f"{folder} holds no whole faster-whisper model. Run: melmastoon models pull speech")
    if not all((folder / name).is_file() for name in _FILES):
        raise unusable
    _keep_freed_memory()
    threads = min(os.cpu_count() or 1, 4)
    try:
        return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads, local_files_only=True)
    except (RuntimeError, ValueError):
        raise unusable from None


def _keep_freed_memory() -> None:
    """glibc maps each layer's 54 MB of attention afresh, and those page faults are a third of the encoder's time."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 256 * 2**20)


def _whisper_code(tag: str | None, model: WhisperModel) -> str | None:
    if tag is None:
        return None
    code = re.split("[-_]", tag.lower())[0]
    code = _WHISPER_CODES.get(code, code)
    if code not in model.supported_languages:
        raise AttemptFailed(Failure.NOT_APPLICABLE, f"The speech model does not know the language {tag}.")
    return code
