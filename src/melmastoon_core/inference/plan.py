"""Turns a capability's chain into the steps that this deployment can run."""

from collections.abc import Sequence

import attrs

from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.steps import LOCAL, Step, StepKind
from melmastoon_core.inference.models import Model, ModelKind, Models


@attrs.frozen
class PlannedStep:
    kind: StepKind
    name: str
    model: Model | None = None
    """The model that answers or, for a method, the one that explains."""

    def __str__(self) -> str:
        if self.kind is not StepKind.METHOD:
            return self.name
        return f"{LOCAL}/{self.name}+{self.model.name}" if self.model else f"{LOCAL}/{self.name}"


@attrs.frozen
class Planner:
    models: Models
    on_edge: bool = False

    def plan(self, capability: Capability) -> tuple[PlannedStep, ...]:
        steps = self._in_catalog_order(capability)
        if not self.on_edge:
            return steps
        # An edge node runs its own chain when it is cut off, so what needs no network comes first.
        first = self.exactly([Step.parse(capability.edge_model)] if capability.edge_model else [])
        return tuple({str(step): step for step in sorted((*first, *steps), key=_distance)}.values())

    def _in_catalog_order(self, capability: Capability) -> tuple[PlannedStep, ...]:
        """Steps whose provider is off are left out. A built-in capability also takes the deployment's own model."""
        chain = capability.chain()
        if capability.tenant_id != PLATFORM:
            return self.exactly(chain)
        spoken = [step for step in chain if step.kind is StepKind.MODEL and self._is_language(step.name)]
        preferred = self.models.preferred()
        extra = preferred
        if extra is None and not any(self.models.resolve(step.name) for step in spoken):
            extra = self.models.stand_in()
        planned: list[PlannedStep] = []
        for step in chain:
            if extra is not None and spoken and step is spoken[0]:
                planned.append(PlannedStep(StepKind.MODEL, extra.name, extra))
            if step.explained_by:
                explainer = preferred or self.models.resolve(step.explained_by) or self.models.stand_in()
                planned.append(PlannedStep(step.kind, step.name, explainer))
            else:
                planned += self.exactly([step])
        # Two aliases may mean one model, which is then tried once.
        return tuple({str(step): step for step in planned}.values())

    def exactly(self, chain: Sequence[Step]) -> tuple[PlannedStep, ...]:
        planned = []
        for step in chain:
            if step.kind is not StepKind.MODEL:
                explainer = self.models.resolve(step.explained_by) if step.explained_by else None
                planned.append(PlannedStep(step.kind, step.name, explainer))
            elif model := self.models.resolve(step.name):
                planned.append(PlannedStep(step.kind, model.name, model))
        return tuple(planned)

    def _is_language(self, name: str) -> bool:
        return self.models.kind_of(name) is ModelKind.LANGUAGE


def _distance(step: PlannedStep) -> int:
    if step.kind in (StepKind.MANUAL, StepKind.QUEUE):
        return 2
    return int(step.kind is StepKind.MODEL and step.model is not None and not step.model.local)
