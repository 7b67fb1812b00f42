"""Times `review.summarize` without a model, through the library, on reviews made of Opinosis sentences.

python benchmarks/review_summaries.py OPINOSIS_FOLDER
"""

import argparse
import asyncio
import json
import random
import time
from pathlib import Path

from melmastoon.testing import temporary_instance

SIZES = [(50, 3), (5000, 1), (5000, 3), (5000, 6), (20000, 3)]
ROUNDS = 3


async def main(folder: Path) -> None:
    topics = map(json.loads, (folder / "topics.jsonl").read_text("utf-8").splitlines())
    sentences = [sentence.rstrip(" .") for topic in topics for sentence in topic["sentences"]]
    chance = random.Random(1)
    async with temporary_instance() as ai:
        for count, length in SIZES:
            # The numbers make each sentence distinct, as real ones are.
            texts = [
                " ".join(f"{each} {chance.randrange(999)}." for each in chance.sample(sentences, length))
                for _ in range(count)
            ]
            inputs = {"reviews": [{"text": text} for text in texts]}
            seconds = []
            for _ in range(ROUNDS):
                started = time.perf_counter()
                await ai.complete("review.summarize", inputs, tenant="bench", use_cache=False)
                seconds.append(round(time.perf_counter() - started, 3))
            words = sum(len(text.split()) for text in texts) // count
            print(json.dumps({"reviews": count, "wordsEach": words, "seconds": seconds}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(main(parser.parse_args().folder))
