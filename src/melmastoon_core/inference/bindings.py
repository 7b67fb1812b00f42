"""Resolves a capability's prompt at request time, from memory that a change to the catalog clears."""

import hashlib

import attrs

from melmastoon_core.access import checked_name
from melmastoon_core.catalog.capability import Capability, CapabilityNotFound
from melmastoon_core.catalog.store import CATALOG, Catalog
from melmastoon_core.changes import Changes
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.plan import Planner
from melmastoon_core.inference.ports import CapabilityCode, Compiler
from melmastoon_core.json_values import Json
from melmastoon_core.memo import Memo
from melmastoon_core.prompts.version import PromptVersion

_MAX_COMPILED = 500


@attrs.frozen
class BoundArm:
    name: str | None
    weight: int
    binding: Binding


class Bindings:
    def __init__(
        self, catalog: Catalog, changes: Changes, code: CapabilityCode, planner: Planner, compiler: Compiler, json: Json
    ) -> None:
        self._catalog = catalog
        self._code = code
        self._planner = planner
        self._compiler = compiler
        self._json = json
        self._arms: Memo[tuple[str, str], list[BoundArm]] = Memo(self._load, size=20_000)
        # Tenants that use the platform's version share one compiled copy.
        self._compiled: dict[tuple[str, str], Binding] = {}
        changes.watch(CATALOG, self._arms.clear)

    async def active(self, tenant_id: str, key: str) -> Binding:
        return (await self._arms.get((tenant_id, key)))[0].binding

    async def assigned(self, tenant_id: str, key: str, ab_key: str | None) -> BoundArm:
        """The arm that serves this tenant or this key: always the same one while the test stays as it is."""
        arms = await self._arms.get((tenant_id, key))
        if len(arms) == 1:
            return arms[0]
        seed = self._json.dumps([tenant_id, ab_key, [arm.binding.prompt.id for arm in arms]])
        point = int.from_bytes(hashlib.sha256(seed).digest()[:8]) % sum(arm.weight for arm in arms)
        for arm in arms:
            if (point := point - arm.weight) < 0:
                break
        return arm

    def bind(self, capability: Capability, prompt: PromptVersion) -> Binding:
        binding = self._compiled.get((capability.key, prompt.id))
        if binding is None or binding.capability != capability:
            steps = self._planner.plan(capability)
            binding = Binding(capability, prompt, self._code.rules(capability), steps, self._compiler, self._json)
            if len(self._compiled) >= _MAX_COMPILED:
                del self._compiled[next(iter(self._compiled))]
            self._compiled[capability.key, prompt.id] = binding
        return binding

    async def _load(self, wanted: tuple[str, str]) -> list[BoundArm]:
        tenant_id, key = wanted
        capability = await self._catalog.capability(tenant_id, checked_name("capabilityKey", key))
        if capability is None:
            raise CapabilityNotFound(f"There is no capability {key!r}. `melmastoon capabilities` lists them.")
        arms = await self._catalog.arms(tenant_id, capability.prompt_id)
        return [BoundArm(arm.name, arm.weight, self.bind(capability, arm.version)) for arm in arms]
