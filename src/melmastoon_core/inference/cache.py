"""Answers worth giving again, and the sharing of one call among identical requests."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Protocol

import attrs

from melmastoon_core.catalog.steps import StepKind
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.chain import Answer
from melmastoon_core.inference.provenance import Digests
from melmastoon_core.inference.run import Run
from melmastoon_core.json_values import Json


class Cache(Protocol):
    """Bounded, and allowed to forget: one that is out of reach misses, and never raises."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, ttl_seconds: int) -> None: ...

    async def forget(self, prefix: str) -> None:
        """For an erasure, so this one raises Unavailable if it is out of reach."""

    def clear_memory(self) -> None:
        """Drop the copies that this process holds."""


@attrs.frozen
class Cached:
    answer: Answer
    provenance_id: str


@attrs.define
class AnswerCache:
    cache: Cache
    digests: Digests
    json: Json
    _under_way: dict[str, asyncio.Event] = attrs.field(factory=dict, init=False)

    def key(self, run: Run, binding: Binding) -> str:
        job = run.job
        parts = [
            run.request.audience,
            binding.capability.key,
            binding.prompt.id,
            [str(step) for step in binding.steps],
            run.input_hash,
            [(each.namespace, each.document_id, each.title, each.heading, each.text) for each in job.passages],
            job.tenant_data,
            # Rules may read the date, as to tell whether a passport has expired.
            job.now.date().isoformat(),
        ]
        return self._prefix(job.tenant_id) + self.digests.of(job.tenant_id, self.json.dumps(parts))

    async def forget(self, tenant_id: str) -> None:
        await self.cache.forget(self._prefix(tenant_id))

    def _prefix(self, tenant_id: str) -> str:
        return self.digests.of(tenant_id, b"cache")[:12]

    @contextlib.asynccontextmanager
    async def lookup(self, key: str, patience_s: float) -> AsyncIterator[Cached | None]:
        """On a miss, twins wait until the block ends and then look again, so that they share this call.

        If the answer turns out not to be cacheable, they go on side by side rather than in a queue.
        """
        if twin := self._under_way.get(key):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience_s):
                    await twin.wait()
            yield await self._get(key)
            return
        ended = self._under_way[key] = asyncio.Event()
        try:
            if cached := await self._get(key):
                self._under_way.pop(key).set()
            yield cached
        finally:
            if not ended.is_set():
                self._under_way.pop(key).set()

    async def put(self, key: str, answer: Answer, provenance_id: str, ttl_seconds: int) -> None:
        entry = [answer.kind, answer.output, answer.provider, answer.model, answer.local, provenance_id]
        await self.cache.put(key, self.json.dumps(entry), ttl_seconds)

    async def _get(self, key: str) -> Cached | None:
        if (stored := await self.cache.get(key)) is None:
            return None
        kind, output, provider, model, local, provenance_id = self.json.loads(stored)
        answer = Answer(kind=StepKind(kind), output=output, provider=provider, model=model, local=local)
        return Cached(answer, provenance_id)
