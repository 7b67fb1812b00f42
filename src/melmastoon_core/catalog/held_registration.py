"""The assistant's drafts: how one is asked for, and what its approval does."""

from collections.abc import Callable

import attrs

from melmastoon_core.access import Actor
from melmastoon_core.catalog.definition import CapabilityDefinition
from melmastoon_core.catalog.register_capability import RegisterCapability
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.inference.plan import Planner
from melmastoon_core.inference.requests import InferenceRequest, Result
from melmastoon_core.inference.run_inference import RunInference
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.held_output import HeldOutput
from melmastoon_core.reviews.ports import Settlement
from melmastoon_core.reviews.review import REGISTER_ASSIST, Review


@attrs.frozen
class DraftCapability:
    run_inference: RunInference

    async def __call__(self, actor: Actor, description: str) -> Result:
        """The result is held, and its review shows the draft. The capability's row asks for the role admin."""
        inputs = {"description": description}
        return await self.run_inference(InferenceRequest(actor=actor, capability_key=REGISTER_ASSIST, inputs=inputs))


@attrs.frozen
class HeldRegistration:
    held_output: HeldOutput
    register: RegisterCapability
    planner: Planner
    read_definition: Callable[[JsonObject], CapabilityDefinition]

    async def approved(self, scope: Scope, review: Review, edit: JsonObject | None) -> Settlement:
        settlement = await self.held_output.approved(scope, review, edit)
        assert settlement.output is not None
        assert settlement.provenance is not None
        registration = await self.register.prepare(scope, self.read_definition(settlement.output))
        row, drafted = registration.capability, settlement.provenance
        if not any(step.model for step in self.planner.plan(row)):
            # None of the models that it names is configured here, and it must run at once. The drafting model is.
            chain = (f"{drafted.provider}/{drafted.model}", *row.fallback_chain)
            registration = attrs.evolve(registration, capability=attrs.evolve(row, fallback_chain=chain))
        return attrs.evolve(settlement, change=registration)

    async def refused(self, review: Review) -> Settlement:
        return await self.held_output.refused(review)
