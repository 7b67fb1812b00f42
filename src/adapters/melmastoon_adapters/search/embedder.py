"""The embedding model, as the server sees it. The runtime itself lives in a worker process."""

import asyncio
import functools
import hashlib
import logging
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from melmastoon_adapters.local.model_store import ModelMissing, local_model
from melmastoon_adapters.workers.pool import Workers
from melmastoon_core.errors import Misconfigured
from melmastoon_core.inference.models import AttemptFailed
from melmastoon_core.json_values import storable
from melmastoon_core.memo import Memo

log = logging.getLogger(__name__)

OFF = "off"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""The first of these that a model has is used."""
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"

_RUN = "melmastoon_adapters.search.embedding_runtime:embed"
_LOOK_AGAIN_S = 2
_REST_AFTER_FAILURE_S = 30
_CALL_TIMEOUT_S = 120
# A query waits for one such batch at most.
_BATCH_CHARS = 3000
_QUERY_CHARS = 2000


class LocalEmbedder:
    def __init__(self, workers: Workers, choice: str | None, models_dir: Path | None) -> None:
        self._pool = workers.pool("embeddings")
        self._choice = choice
        self._models_dir = models_dir
        self._model = ""
        self._weights = self._folder = Path()
        self._absence = ""
        self._look_at = 0.0
        self._failure = ""
        self._rest_until = 0.0
        self._looking = asyncio.Lock()
        self._bulk_turn = asyncio.Lock()
        self._query_turns = asyncio.Semaphore(16)
        self._queries: Memo[tuple[str, str], bytes] = Memo(self._embed_query, size=1024)

    def clear_memory(self) -> None:
        self._queries.clear()

    async def model_if_any(self) -> str:
        """Empty without one. It is looked for again and again, so one that is pulled later needs no restart."""
        if time.monotonic() >= self._look_at:
            async with self._looking:
                if time.monotonic() >= self._look_at:
                    await self._look()
        return self._model

    async def model(self) -> str:
        if not await self.model_if_any():
            raise ModelMissing(self._absence)
        self._check_rested()
        return self._model

    async def embed(self, model: str, texts: Sequence[str]) -> list[bytes]:
        vectors: list[bytes] = []
        while len(vectors) < len(texts):
            end, size = len(vectors), 0
            while end < len(texts) and size < _BATCH_CHARS:
                size += len(texts[end]) + 100
                end += 1
            async with self._bulk_turn:
                vectors += await self._run(model, texts[len(vectors) : end])
        return vectors

    async def embed_query(self, model: str, query: str) -> bytes:
        return await self._queries.get((model, storable(query[:_QUERY_CHARS])))

    async def _embed_query(self, key: tuple[str, str]) -> bytes:
        async with self._query_turns:
            return (await self._run(key[0], [key[1]]))[0]

    async def _run(self, model: str, texts: Sequence[str]) -> list[bytes]:
        self._check_rested()
        if model != self._model:
            raise Misconfigured("The embedding model has just changed.")
        try:
            async with asyncio.timeout(_CALL_TIMEOUT_S):
                vectors: list[bytes] = await self._pool.call(_RUN, self._folder, self._weights, model, texts)
        except (AttemptFailed, RuntimeError, ModuleNotFoundError, TimeoutError) as error:
            cause = (str(error).strip() or "it took too long").splitlines()[-1]
            self._failure = f"The embedding model in {self._folder} cannot be run: {cause}"
            self._rest_until = time.monotonic() + _REST_AFTER_FAILURE_S
            log.warning("embeddings.failed", extra={"reason": self._failure})
            raise Misconfigured(self._failure) from error
        return vectors

    def _check_rested(self) -> None:
        if time.monotonic() < self._rest_until:
            raise Misconfigured(self._failure)

    async def _look(self) -> None:
        try:
            self._folder, self._weights, self._model = await asyncio.to_thread(self._find)
        except Misconfigured as error:
            if self._choice not in (None, OFF) and error.detail != self._absence:
                log.warning("embeddings.missing", extra={"reason": error.detail})
            self._model, self._absence = "", error.detail
        self._look_at = time.monotonic() + _LOOK_AGAIN_S

    def _find(self) -> tuple[Path, Path, str]:
        if self._choice == OFF:
            raise Misconfigured("MELMASTOON_EMBEDDINGS_MODEL is off.")
        if not all(map(find_spec, ("numpy", "onnxruntime", "tokenizers"))):
            raise Misconfigured(
                'The search extra is not installed. In the project\'s folder, run: pip install ".[search]"'
            )
        folder = local_model("embeddings", self._choice, self._models_dir)
        weights = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / TOKENIZER).is_file():
            raise Misconfigured(f"{folder} is no embedding model: it needs {TOKENIZER} and model.onnx.")
        files = [path for path in (weights, folder / TOKENIZER, folder / POOLING) if path.is_file()]
        try:
            return folder, weights, _fingerprint(*((path, path.stat().st_mtime_ns) for path in files))
        except OSError as error:
            raise Misconfigured(f"The embedding model cannot be read: {error}") from error


@functools.lru_cache(maxsize=8)
def _fingerprint(*files: tuple[Path, int]) -> str:
    """By content, so that two machines with one model agree, and a folder whose model was swapped does not."""
    digest = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
