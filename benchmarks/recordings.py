"""Replays recorded provider responses through a local server and the real adapters.

    python -m benchmarks.recordings FOLDER

FOLDER holds `<provider>/<name>.json` with `status`, `headers`, `body` or `sse`, and `expect`.
A stream is replayed whole, and again in pieces of a few bytes.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from pathlib import Path

from melmastoon.testing import temporary_instance
from melmastoon_core.inference.models import AttemptFailed, Message, ModelRequest, Reply
from tests.support.upstream import Raw, Upstream

REQUEST = ModelRequest(
    messages=(Message("user", "Hello"),), task={"text": "Sample text", "targetLocale": "es"}, max_output_tokens=100
)
# The provider's own words are read, and not passed on; thinking is counted within the output.
NOT_IN_A_REPLY = {"finish", "refusal", "thinking_tokens"}


async def outcome(models, provider: str, streamed: bool) -> dict:
    model = models.resolve(f"{provider}/recorded")
    pieces: list[str] = []
    try:
        reply = await models.provider(model).generate(model, REQUEST, pieces.append if streamed else None)
        got = {"text": json.loads(reply.text)["text"] if provider == "deepl" else reply.text}
    except AttemptFailed as error:
        reply = error.partial or Reply(text="")
        got = {"error": error.failure.value, "partial_text": reply.text, "retry_after_s": error.retry_after_s}
    usage = None if provider == "deepl" else reply.usage
    return got | {
        "streamed_as_returned": not streamed or "".join(pieces) == reply.text,
        "tool_calls": [{"name": each.name, "arguments": json.loads(each.arguments)} for each in reply.tool_calls],
        "input_tokens": usage and usage.tokens_in,
        "output_tokens": usage and usage.output_tokens,
        "cache_read_tokens": usage and usage.cache_read_tokens,
        "cache_write_tokens": usage and usage.cache_write_tokens + usage.cache_write_1h_tokens,
    }


def replays(recording: dict) -> list[Raw]:
    framing = ("content-length", "content-encoding", "transfer-encoding")
    headers = {name.lower(): value for name, value in recording["headers"].items() if name.lower() not in framing}
    if "sse" not in recording:
        return [Raw(recording["body"], recording["status"], headers)]
    data = recording["sse"].encode()
    cuts = ([data[at : at + size] for at in range(0, len(data), size)] for size in (len(data), 7))
    return [Raw(status=recording["status"], headers=headers, chunks=chunks) for chunks in cuts]


async def replay(files: list[Path], scratch: Path) -> int:
    wrong = 0
    async with Upstream() as upstream:
        settings = upstream.settings("openai", "anthropic", "gemini", "deepl") | upstream.google_settings(scratch)
        async with temporary_instance(**settings) as ai:
            for file in files:
                recording = json.loads(file.read_text("utf-8"))
                expected = {name: value for name, value in recording["expect"].items() if name not in NOT_IN_A_REPLY}
                faults = set()
                for raw in replays(recording):
                    upstream.answers = [raw]
                    got = await outcome(ai.container.models(), file.parent.name, "sse" in recording)
                    for name, value in (expected | {"streamed_as_returned": True}).items():
                        if got.get(name) != value:
                            faults.add(f"{name} is {got.get(name)!r}, not {value!r}")
                if faults:
                    wrong += 1
                    print(f"{file.parent.name}/{file.stem}: {'; '.join(sorted(faults))}")
    print(f"{len(files) - wrong} of {len(files)} recordings give their expected result.")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    if not (files := sorted(parser.parse_args().folder.glob("*/*.json"))):
        parser.error("the folder holds no <provider>/<name>.json")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(1 if asyncio.run(replay(files, Path(scratch))) else 0)


if __name__ == "__main__":
    main()
