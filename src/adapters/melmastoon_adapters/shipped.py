from collections.abc import Iterable
from functools import cached_property

from melmastoon_adapters.capability_folders import CapabilityFolder, Code
from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.evals.suite import EvalSuite
from melmastoon_core.prompts.version import PromptContent


class ShippedFolders:
    def __init__(self, folders: Iterable[CapabilityFolder]) -> None:
        self._folders = {(PLATFORM, folder.capability.key): folder for folder in folders}

    def prompt(self, capability: Capability) -> PromptContent | None:
        folder = self._folders.get((capability.tenant_id, capability.key))
        return folder.prompt if folder else None

    def has_code(self, capability: Capability) -> bool:
        return self._code(capability) != Code()

    def methods(self, capability: Capability) -> list[str]:
        return list(self._code(capability).methods)

    def suite(self, suite_id: str) -> EvalSuite | None:
        return self._suites.get(suite_id)

    @cached_property
    def _suites(self) -> dict[str, EvalSuite]:
        return {suite.id: suite for folder in self._folders.values() if (suite := folder.eval_suite())}

    def _code(self, capability: Capability) -> Code:
        folder = self._folders.get((capability.tenant_id, capability.key))
        return folder.code if folder else Code()
