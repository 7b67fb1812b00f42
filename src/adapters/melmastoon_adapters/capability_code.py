"""Finds and runs the rules and local methods that capability folders name."""

import asyncio
import pkgutil
from collections.abc import Iterable
from typing import cast

from melmastoon_adapters.capability_folders import CapabilityFolder, Code
from melmastoon_adapters.workers.pool import Workers
from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.inference.models import AttemptFailed, Failure
from melmastoon_core.json_values import JsonObject

_NO_CODE = Code()


class FolderCode:
    def __init__(self, folders: Iterable[CapabilityFolder], workers: Workers, settings: object) -> None:
        self._code = {folder.capability.key: folder.code for folder in folders}
        self._workers = workers
        self._settings = settings

    def rules(self, capability: Capability) -> Rules:
        name = self._of(capability).rules
        rules: Rules = pkgutil.resolve_name(name)() if name else Rules()
        return rules

    def methods(self, capability: Capability) -> list[str]:
        return list(self._of(capability).methods)

    def seconds_needed(self, capability_key: str, method: str) -> float:
        declared = self._code.get(capability_key, _NO_CODE).methods.get(method)
        return declared.seconds if declared else 0

    async def run_method(self, capability: Capability, method: str, job: Job) -> JsonObject:
        declared = self._of(capability).methods.get(method)
        if declared is None:
            raise AttemptFailed(Failure.UNAVAILABLE, f"{capability.key} has no local method {method!r}.")
        settings = {name: getattr(self._settings, name) for name in declared.settings}
        try:
            if declared.runs == "process":
                output = await self._workers.pool(declared.pool).call(declared.function, job, **settings)
            elif declared.runs == "thread":
                output = await asyncio.to_thread(lambda: pkgutil.resolve_name(declared.function)(job, **settings))
            else:
                output = pkgutil.resolve_name(declared.function)(job, **settings)
        except ModuleNotFoundError as error:
            if declared.extra is None:
                raise
            hint = f'{error.name} is not installed. In the project\'s folder, run: pip install ".[{declared.extra}]"'
            raise AttemptFailed(Failure.UNAVAILABLE, hint) from None
        return cast(JsonObject, output)

    def _of(self, capability: Capability) -> Code:
        return self._code.get(capability.key, _NO_CODE) if capability.tenant_id == PLATFORM else _NO_CODE
