"""Speed and memory of local transcription, through the library.

MELMASTOON_SPEECH_MODEL=FOLDER python -m benchmarks.transcription CLIPS [--minutes 5]

CLIPS is a folder of WAV files. Each is sent alone, and then they are joined and repeated into one long Ogg file.
"""

import argparse
import asyncio
import base64
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from melmastoon import Melmastoon
from melmastoon_adapters.local.audio import RATE, pieces
from tests.support.recordings import encoded


def cpu_seconds():
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (me, *me.children()))


async def timed(ai, files, mime_type):
    wall, cpu, played, words = time.perf_counter(), cpu_seconds(), 0, 0
    for data in files:
        inputs = {"audio": {"mimeType": mime_type, "data": base64.b64encode(data).decode()}, "language": "en"}
        result = await ai.complete("audio.transcribe", inputs, tenant="bench", use_cache=False)
        if result.output is None:
            raise SystemExit(" ".join(result.notices))
        played += result.output["durationSeconds"]
        words += len(result.output["text"].split())
    return {
        "audio_s": round(played),
        "words": words,
        "times_real_time": round(played / (time.perf_counter() - wall), 1),
        "audio_s_per_cpu_s": round(played / (cpu_seconds() - cpu), 1),
        "worker_mb": round(sum(child.memory_info().rss for child in psutil.Process().children()) / 1e6),
    }


async def main(folder, minutes):
    clips = [path.read_bytes() for path in sorted(folder.glob("*.wav"))]
    sound = np.concatenate([piece for clip in clips for _, piece in pieces(clip, 60)])
    long = encoded(np.resize(sound, int(minutes * 60 * RATE)), "ogg")
    with tempfile.TemporaryDirectory() as data_dir:
        async with Melmastoon.open(data_dir=data_dir, jobs=False) as ai:
            runs = {"first": (clips[:1], "audio/wav"), "clips": (clips, "audio/wav"), "long": ([long], "audio/ogg")}
            print(json.dumps({name: await timed(ai, *run) for name, run in runs.items()}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--minutes", type=float, default=5)
    args = parser.parse_args()
    asyncio.run(main(args.clips, args.minutes))
