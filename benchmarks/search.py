"""Times search over HTTP in a namespace of 50,000 chunks.

python benchmarks/search.py SCIFACT_FOLDER [--chunks 50000] [--keywords]

The documents are SciFact's sentences in new orders, and the queries are its own, each asked once. The real model embeds
the queries (`melmastoon models pull embeddings`). The chunks get random vectors, which an exact search scans as slowly
as real ones, so this measures time and not quality.
"""

import argparse
import asyncio
import gzip
import json
import random
import statistics
import time
from datetime import timedelta
from pathlib import Path

import aiohttp

from melmastoon import Document, Melmastoon
from melmastoon.http.server import serving
from melmastoon.testing import temporary_instance
from melmastoon_core.access import Actor, Role
from melmastoon_core.knowledge.chunking import chunks_of
from melmastoon_core.knowledge.markdown import sentences_of
from melmastoon_core.knowledge.values import Prepared

TENANT = NAMESPACE = "bench"


async def fill(ai: Melmastoon, folder: Path, count: int, *, keywords: bool) -> int:
    with gzip.open(folder / "corpus.jsonl.gz") as file:
        corpus = [(row["title"], sentences_of(row["text"])) for row in map(json.loads, file)]
    embedder, chance, stored = ai.container.embedder(), random.Random(1), 0
    model = "" if keywords else await embedder.model()
    size = len(await embedder.embed_query(model, "size")) if model else 0
    while stored < count:
        batch = []
        while stored < count and len(batch) < 1000:
            title, sentences = chance.choice(corpus)
            text = " ".join(chance.sample(sentences, len(sentences)))
            chunks = chunks_of(text)
            vectors = [chance.randbytes(size) for _ in chunks] if model else None
            batch.append(Prepared(Document(id=str(stored), title=title, text=text), chunks, model, vectors))
            stored += len(chunks)
        await ai.container.documents().write(TENANT, NAMESPACE, batch)
    return stored


async def main(folder: Path, count: int, *, keywords: bool) -> None:
    queries = [json.loads(line)["text"] for line in (folder / "queries.jsonl").read_text("utf-8").splitlines()]
    async with temporary_instance(embeddings_model="off" if keywords else None) as ai:
        chunks = await fill(ai, folder, count, keywords=keywords)
        token = ai.container.tokens().for_staff(Actor(TENANT, "bench", frozenset({Role.ADMIN})), timedelta(hours=1))
        headers = {"Authorization": f"Bearer {token}"}
        async with serving(ai.container) as url, aiohttp.ClientSession(url, headers=headers) as client:

            async def milliseconds(query: str) -> float:
                started = time.perf_counter()
                async with client.post(f"/api/v1/ai/knowledge/{NAMESPACE}/search", json={"query": query}) as answer:
                    items = (await answer.json())["items"]
                assert all((each.get("similarity") is None) == keywords for each in items), "the wrong kind of search"
                return (time.perf_counter() - started) * 1000

            first = await milliseconds("cell")
            cpu = time.process_time()
            times = [await milliseconds(query) for query in queries]
            cpu = time.process_time() - cpu
            await ai.knowledge.add([Document(id="0", text="Changed.")], tenant=TENANT, namespace=NAMESPACE)
            after_edit = await milliseconds("gene")
            await ai.knowledge.delete("0", tenant=TENANT, namespace=NAMESPACE)
            after_delete = await milliseconds("protein")
        figures = {
            "p50Ms": statistics.median(times),
            "p95Ms": statistics.quantiles(times, n=20)[-1],
            "cpuMsWithoutWorker": cpu * 1000 / len(queries),
            "firstSearchMs": first,
            "afterEditMs": after_edit,
            "afterDeleteMs": after_delete,
            "indexMb": ai.container.indexes().memory / 1e6,
        }
        print(json.dumps({"chunks": chunks, **{name: round(value, 1) for name, value in figures.items()}}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chunks", type=int, default=50_000)
    parser.add_argument("--keywords", action="store_true", help="without the embedding model")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.folder, arguments.chunks, keywords=arguments.keywords))
