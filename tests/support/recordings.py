"""Writes sound in the formats that users bring."""

import io
from typing import NamedTuple

import av
import numpy as np

from melmastoon_adapters.local.audio import RATE


class Format(NamedTuple):
    container: str
    codec: str
    mime_type: str


FORMATS = {
    "wav": Format("wav", "pcm_s16le", "audio/wav"),
    "mp3": Format("mp3", "libmp3lame", "audio/mpeg"),
    "ogg": Format("ogg", "libopus", "audio/ogg"),
    "m4a": Format("ipod", "aac", "audio/mp4"),
    "flac": Format("flac", "flac", "audio/flac"),
    "webm": Format("webm", "libopus", "audio/webm"),
    "aac": Format("adts", "aac", "audio/aac"),
}


def encoded(samples, kind, *, rate=RATE, layout="mono", codec=None, bit_rate=32_000):
    """`samples` are 16 kHz mono, in the range of 16 bits."""
    file = io.BytesIO()
    with av.open(file, "w", FORMATS[kind].container) as container:
        stream = container.add_stream(codec or FORMATS[kind].codec, rate, layout=layout, bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(np.clip(samples, -32768, 32767).astype(np.int16)[None], "s16", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
