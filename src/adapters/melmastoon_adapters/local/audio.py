"""Decodes a recording as a stream, and cuts it into pieces at its quiet points."""

import io
import wave
from collections.abc import Iterator

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from melmastoon_core.errors import InvalidInput

Samples = NDArray[np.int16]

RATE = 16_000
MAX_HOURS = 2

# FFmpeg also reads playlists, which name other files and URLs. Only these formats may open, and no protocol at all.
_SELF_CONTAINED = {"format_whitelist": "wav,mp3,ogg,mov,flac,matroska,aac,amr", "protocol_whitelist": "none"}
_PAUSE = RATE // 5


def split_for_cloud(data: bytes, max_seconds: float) -> list[tuple[float, float, bytes]]:
    """Each piece's start and end in seconds, with its sound as 16 kHz mono WAV. Raises InvalidInput."""
    return [(start, start + len(piece) / RATE, _wav(piece)) for start, piece in pieces(data, max_seconds)]


def pieces(data: bytes, max_seconds: float) -> Iterator[tuple[float, Samples]]:
    """Consecutive pieces with their starts in seconds. Only one is in memory at a time. Raises InvalidInput."""
    limit = int(max_seconds * RATE)
    waiting: list[Samples] = []
    decoded = given = 0
    for block in _decode(data):
        waiting.append(block)
        decoded += len(block)
        _check_length(decoded / RATE)
        while decoded - given > limit:
            samples = np.concatenate(waiting)
            cut = _quietest(samples[:limit])
            yield given / RATE, samples[:cut]
            waiting, given = [samples[cut:]], given + cut
    if not decoded:
        raise _refusal("holds no sound")
    yield given / RATE, np.concatenate(waiting)


def duration_of(data: bytes) -> float:
    """In seconds. It decodes the whole recording, so any fault in it shows now. Raises InvalidInput."""
    return sum(len(piece) for _, piece in pieces(data, 30)) / RATE


def _decode(data: bytes) -> Iterator[Samples]:
    if not data:
        raise _refusal("is empty")
    try:
        with av.open(io.BytesIO(data), "r", container_options=_SELF_CONTAINED, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise _refusal("has no audio track")
            _check_length((container.duration or 0) / av.time_base)
            for frame in _resampled(container):
                yield frame.to_ndarray().reshape(-1).astype(np.int16, copy=False)
    except (av.FFmpegError, ValueError):
        raise _refusal("is corrupt, or is not WAV, MP3, Ogg, M4A, FLAC, WebM, AAC or AMR") from None


def _resampled(container: InputContainer) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("s16", "mono", RATE, frame_size=RATE)
    for frame in container.decode(audio=0):
        frame.pts = None  # Recorders leave gaps in their timestamps, which the resampler would refuse.
        yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _quietest(samples: Samples) -> int:
    """The middle of the quietest fifth of a second in the last third, so that no word is cut in two."""
    first = len(samples) * 2 // 3
    if len(samples) - first <= _PAUSE:
        return len(samples)
    loudness = np.cumsum(np.abs(samples[first:].astype(np.int64)))
    return first + int(np.argmin(loudness[_PAUSE:] - loudness[:-_PAUSE])) + _PAUSE // 2


def _wav(samples: Samples) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE, len(samples), "NONE", ""))
        writer.writeframes(samples.tobytes())
    return file.getvalue()


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise _refusal(f"is longer than {MAX_HOURS} hours; send it in parts")


def _refusal(cause: str) -> InvalidInput:
    return InvalidInput.at("inputs.audio", f"The recording {cause}.")
