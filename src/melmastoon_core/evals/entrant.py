"""A prompt version on one model, ready to sit a suite."""

from typing import Self

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.steps import StepKind
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.inference.models import Model, ModelKind, Models
from melmastoon_core.inference.plan import PlannedStep
from melmastoon_core.inference.policy import POLICY, TenantPolicy
from melmastoon_core.prompts.version import PromptVersion
from melmastoon_core.tenant_data import TenantData


@attrs.frozen
class Entrant:
    binding: Binding
    model: Model | None

    @property
    def model_name(self) -> str | None:
        return self.model.name if self.model else None

    def on(self, model: Model) -> Self:
        return attrs.evolve(self, model=model)

    def pinned_steps(self) -> list[str]:
        """The model alone or, where it only explains, each method with it. The first that applies is used."""
        if self.model is None:
            return []
        first = next(
            (step for step in self.binding.capability.chain() if step.kind is StepKind.MODEL or step.explained_by), None
        )
        if first is None or first.kind is StepKind.MODEL:
            return [self.model.name]
        explained = (step for step in self.binding.capability.chain() if step.explained_by)
        return [str(PlannedStep(step.kind, step.name, self.model)) for step in explained]


@attrs.frozen
class Entrants:
    bindings: Bindings
    models: Models
    tenant_data: TenantData

    async def as_served(self, owner: str, capability: Capability, version: PromptVersion) -> Entrant:
        """On the model that would get the owner's live requests."""
        binding = self.bindings.bind(capability, version)
        local_only = TenantPolicy.of(await self.tenant_data.get(owner, POLICY)).forbids_cloud(capability.key)
        models = (step.model for step in binding.steps if step.model and step.model.kind is ModelKind.LANGUAGE)
        return Entrant(binding, next((model for model in models if model.local or not local_only), None))

    def model(self, name: str) -> Model:
        model = self.models.resolve(name)
        if model is None or model.kind is not ModelKind.LANGUAGE:
            raise InvalidInput.at("model", f"{name!r} is no language model of a configured provider")
        return model

    def follows_prompts(self, capability: Capability) -> bool:
        names = (step.name if step.kind is StepKind.MODEL else step.explained_by for step in capability.chain())
        return any(name and self.models.kind_of(name) is ModelKind.LANGUAGE for name in names)
