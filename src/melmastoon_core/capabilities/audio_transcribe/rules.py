import math
from collections.abc import Iterable

from melmastoon_core.catalog.media import head_of, media_problems, size_of
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject, lookup

SIGNATURES = {
    "WAV": rb"(RIFF|RF64)....WAVE",
    "MP3": rb"ID3|\0*\xff[\xe0-\xff]",
    "Ogg": rb"OggS",
    "M4A": rb"....ftyp",
    "FLAC": rb"fLaC",
    "WebM": rb"\x1aE\xdf\xa3",
    "AAC": rb"\xff[\xf0\xf1\xf8\xf9]",
    "AMR": rb"#!AMR",
}
# A recorder that streams cannot know the size, and writes about 2 or 4 GB in its place.
_UNKNOWN_WAV_SIZE = 0x7F000000
_WAV_HEADER = 44
_LEAST_BYTES_PER_S = 750  # Opus at its lowest rate.
_ROUNDING_S = 0.5


class TranscriptRules(Rules):
    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        if problems := list(media_problems(inputs, "audio", SIGNATURES)):
            return problems
        data = inputs["audio"]["data"]
        if (head := head_of(data)).startswith(b"RIFF"):
            size = size_of(data)
            if size + _WAV_HEADER < int.from_bytes(head[4:8], "little") < _UNKNOWN_WAV_SIZE:
                return [Problem("audio", "The file is cut short: it is smaller than its header says.")]
            if size <= _WAV_HEADER:
                return [Problem("audio", "The recording holds no sound.")]
        return ()

    def extra_timeout_ms(self, inputs: JsonObject) -> float:
        """Half of the longest time that a file of this size could play."""
        data = lookup(inputs, "audio.data")
        return size_of(data) / _LEAST_BYTES_PER_S * 500 if isinstance(data, str) else 0

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        segments = output["segments"]
        latest_start = 0
        for index, segment in enumerate(segments):
            if not latest_start <= segment["start"] <= segment["end"]:
                yield Problem(f"segments.{index}", "must not start before the one above, or end before it starts")
            if segment["end"] > output.get("durationSeconds", math.inf) + _ROUNDING_S:
                yield Problem(f"segments.{index}.end", "is after the end of the recording")
            latest_start = segment["start"]
        if "".join(output["text"].split()) != "".join("".join(segment["text"] for segment in segments).split()):
            yield Problem("text", "must be the segments' texts, joined")
