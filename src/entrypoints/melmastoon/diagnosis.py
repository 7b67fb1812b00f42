"""What `melmastoon doctor` finds out about a deployment. No check is billed, and none sends a guest's text."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from datetime import date, timedelta

import attrs

from melmastoon.api.area import host
from melmastoon.container import Container
from melmastoon_adapters.providers.registry import Endpoint, ModelRegistry
from melmastoon_core.catalog.steps import Step, StepKind
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.models import AttemptFailed, Failure

_TIMEOUT_S = 10
_STORE_WAIT_S = 3
_NOTICE = timedelta(days=90)


@attrs.frozen
class Check:
    service: str
    ok: bool
    detail: str


@attrs.frozen
class Diagnosis:
    ok: bool
    checks: list[Check]
    served_by: dict[str, tuple[str, ...]]
    """By capability."""
    warnings: list[str]


async def diagnose(c: Container, tenant: str) -> Diagnosis:
    models: ModelRegistry = c.models()
    checks = await asyncio.gather(
        *(_store(name, probe) for name, probe in c.readiness().items()),
        *(_provider(name, endpoint) for name, endpoint in models.endpoints.items()),
    )
    served_by = {each.key: each.served_by for each in await c.list_capabilities()(host(tenant))}
    warnings = list(_model_warnings(models, served_by, c.clock().now().date()))
    if c.settings().model and models.preferred() is None:
        checks.append(Check("MELMASTOON_MODEL", False, f"The provider of {c.settings().model} is not set up."))
    if not c.settings().mask_personal_data:
        warnings.append("MELMASTOON_MASK_PERSONAL_DATA is off, so cloud models get personal data as it is.")
    return Diagnosis(all(each.ok for each in checks), checks, served_by, warnings)


async def _store(name: str, is_ready: Callable[[], Awaitable[bool]]) -> Check:
    try:
        # Some connect in the background, and this process has only just started.
        async with asyncio.timeout(_STORE_WAIT_S):
            while not await is_ready():
                await asyncio.sleep(0.1)
    except (MelmastoonError, TimeoutError) as error:
        return Check(name, False, str(error) or "Out of reach.")
    return Check(name, True, "Ready.")


async def _provider(name: str, endpoint: Endpoint) -> Check:
    where = "Local" if endpoint.local else "Cloud"
    if (check := getattr(endpoint.provider, "check", None)) is None:
        return Check(name, True, f"{where}. It has no check.")
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            await check()
    except TimeoutError:
        return Check(name, False, f"No answer within {_TIMEOUT_S} s.")
    except AttemptFailed as error:
        if error.failure is Failure.MODEL_NOT_FOUND:
            return Check(name, False, "It lists no models at this address. Check the base URL.")
        return Check(name, False, f"{error.failure}: {error.detail}")
    return Check(name, True, f"{where}. It answers.")


def _model_warnings(models: ModelRegistry, served_by: dict[str, tuple[str, ...]], today: date) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    for key, steps in served_by.items():
        for step in map(Step.parse, steps):
            if name := step.name if step.kind is StepKind.MODEL else step.explained_by:
                users.setdefault(name, []).append(key)
    for name, keys in users.items():
        if (model := models.resolve(name)) is None or model.local:
            continue
        if model.shutdown and model.shutdown <= today + _NOTICE:
            tense = "was shut down" if model.shutdown <= today else "shuts down"
            yield f"{name} {tense} on {model.shutdown}. Choose another model for {', '.join(keys)}."
        if rerouted := models.entry(model.provider, model.id).rerouted_to:
            yield f"{name} is answered by {rerouted}, at that model's price."
        if model.price.estimated:
            yield f"{name} has no known price, so its costs are estimates. Give one in MELMASTOON_MODELS_FILE."
