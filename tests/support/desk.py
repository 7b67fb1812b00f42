"""A cloud and an edge node in the test's own event loop, with a real HTTP link between them."""

import contextlib

from melmastoon.testing import temporary_instance
from melmastoon_core.inference.provenance import Attempt, Provenance, Purpose, Status
from tests.support.http import served
from tests.support.link import Line


class Hotel:
    """`cloud` is the cloud's instance, `api` its server, and `line` what the nodes reach it through."""

    def __init__(self, stack, api, line, folder):
        self._stack, self._folder = stack, folder
        self.api, self.cloud, self.line = api, api.ai, line

    def desk(self, name="desk-1", *, tenant="acme", **options):
        """An instance to open with `async with`. The same name has the same store."""
        settings = {
            "data_dir": self._folder / name,
            "models_dir": self._folder / "models",
            "cloud_url": self.line.url,
            "cloud_token": self.api.token("edge", tenant=tenant, subject=name),
            "cloud_patience_ms": 20_000,
        }
        return temporary_instance(**settings | options)

    async def open_desk(self, name="desk-1", **options):
        return await self._stack.enter_async_context(self.desk(name, **options))


@contextlib.asynccontextmanager
async def hotel_with(folder, **cloud_options):
    async with contextlib.AsyncExitStack() as stack:
        cloud = await stack.enter_async_context(temporary_instance(models_dir=folder / "models", **cloud_options))
        api = await stack.enter_async_context(served(cloud))
        yield Hotel(stack, api, await stack.enter_async_context(Line(api.url)), folder)


async def log_of(ai, tenant="acme"):
    return [record async for record in ai.audit.records(tenant=tenant)]


async def add_backlog(ai, count, *, tenant="acme", cost_usd=0.0):
    """Records as offline answers leave them, written in bulk."""
    c = ai.container
    attempts = (
        Attempt(provider="cloud", model="forward", error="connection"),
        Attempt(provider="edge", model="phi-3-mini-4k-instruct", tokens_in=900, tokens_out=80, cost_usd=cost_usd),
    )
    for start in range(0, count, 1000):
        records = [
            Provenance(
                id=c.clock().new_id(),
                tenant_id=tenant,
                request_id=c.clock().new_id(),
                capability_key="tutor.answer",
                status=Status.COMPLETED,
                purpose=Purpose.LIVE,
                provider="edge",
                model="phi-3-mini-4k-instruct",
                local=True,
                cost_usd=cost_usd,
                input_hash=c.digests().of(tenant, b"in %d" % number),
                output_hash=c.digests().of(tenant, b"out %d" % number),
                attempts=attempts,
                created_at=c.clock().now(),
            )
            for number in range(start, min(start + 1000, count))
        ]
        async with c.database().transaction() as transaction:
            c.provenance_log().append(transaction, records)
