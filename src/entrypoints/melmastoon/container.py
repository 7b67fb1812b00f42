"""The composition root."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from dependency_injector.providers import Object

from melmastoon.settings import Settings
from melmastoon.wiring import (
    base,
    chat,
    console,
    edge,
    governance,
    inference,
    knowledge,
    operations,
    providers,
    shared_state,
    tracing,
    upkeep,
)
from melmastoon_core.errors import Misconfigured

# Each may have `start(container)` and `start_jobs(container)`, which run in this order.
_AREAS = (base, tracing, edge, shared_state, providers, knowledge, inference, governance, operations, chat, upkeep)


class Container(
    upkeep.Upkeep, tracing.Tracing, console.Console, edge.Edge, governance.Governance, operations.Operations
):
    pass


@asynccontextmanager
async def opened(settings: Settings, overrides: Mapping[str, Any], *, jobs: bool) -> AsyncIterator[Container]:
    """Closes only what it opened. With `jobs`, this process takes its turn at the deployment's upkeep."""
    c = Container(settings=settings)
    for name, replacement in overrides.items():
        if name not in c.providers:
            raise Misconfigured(f"There is no {name!r} to replace. There are: {', '.join(sorted(c.providers))}.")
        c.providers[name].override(Object(replacement))
    async with c.resources():
        try:
            for step in ("start", "start_jobs") if jobs else ("start",):
                for area in _AREAS:
                    if hasattr(area, step):
                        await getattr(area, step)(c)
            yield c
        finally:
            await c.background().close()
