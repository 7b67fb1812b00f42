"""What a decision does to the request whose output was held."""

import attrs

from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.rules import Job
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.store import Catalog, Versions
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, InvalidInput
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.inference.ports import Outcomes
from melmastoon_core.inference.provenance import Decision, Digests, Provenance, Purpose, Status
from melmastoon_core.json_values import Json, JsonObject
from melmastoon_core.reviews.ports import Settlement
from melmastoon_core.reviews.review import Review
from melmastoon_core.tenant_data import TenantData


@attrs.frozen
class HeldOutput:
    outcomes: Outcomes
    catalog: Catalog
    versions: Versions
    bindings: Bindings
    tenant_data: TenantData
    digests: Digests
    json: Json
    clock: Clock

    async def approved(self, scope: Scope, review: Review, edit: JsonObject | None) -> Settlement:
        held, binding = await self._origin(review)
        if held is None or binding is None:
            raise Conflict("The request or its capability is gone, so this review can only be rejected.")
        job = await self._job(review, binding)
        output = review.draft if edit is None or edit == review.draft else binding.accept(job, edit)
        if output is None:
            raise InvalidInput.at("output", "is required, since this task has no draft")
        if output != review.draft:
            review = attrs.evolve(review, output=output, edited=True)
        return Settlement(
            review=_without_media(review, binding),
            provenance=self._record(held, review, output),
            output=output,
            citations=tuple(binding.rules.cited(job, output)) if job.passages else (),
        )

    async def refused(self, review: Review) -> Settlement:
        held, binding = await self._origin(review)
        return Settlement(
            review=_without_media(review, binding), provenance=self._record(held, review, None) if held else None
        )

    async def _origin(self, review: Review) -> tuple[Provenance | None, Binding | None]:
        """The draft's record, and the prompt version that made it: another may be active by now."""
        result = await self.outcomes.result(review.tenant_id, review.subject_id)
        if result is None:
            return None, None
        capability = await self.catalog.capability(review.tenant_id, review.capability_key)
        version = await self.versions.by_id(result.provenance.prompt_version_id or "")
        if (
            capability
            and result.provenance.node
            and not (version and version.tenant_id in (PLATFORM, review.tenant_id))
        ):
            # Before its first sync, an edge node drafts with a prompt version of its own.
            return result.provenance, await self.bindings.active(review.tenant_id, review.capability_key)
        return result.provenance, self.bindings.bind(capability, version) if capability and version else None

    async def _job(self, review: Review, binding: Binding) -> Job:
        inputs = review.inputs or {}
        name = binding.rules.tenant_data_name(inputs)
        return Job(
            tenant_id=review.tenant_id,
            inputs=inputs,
            now=review.created_at,
            passages=review.passages,
            tenant_data=await self.tenant_data.get(review.tenant_id, name) if name else None,
        )

    def _record(self, held: Provenance, review: Review, output: JsonObject | None) -> Provenance:
        return attrs.evolve(
            held,
            id=self.clock.new_id(),
            status=Status.REJECTED if output is None else Status.COMPLETED,
            purpose=Purpose.REVIEW,
            tokens_in=0,
            tokens_out=0,
            cost_usd=0,
            latency_ms=0,
            attempts=(),
            output_hash=None if output is None else self.digests.of(held.tenant_id, self.json.dumps(output)),
            decision=Decision(about=held.id, by=review.decided_by, outcome=review.status.value, edited=review.edited),
            created_at=self.clock.now(),
        )


def _without_media(review: Review, binding: Binding | None) -> Review:
    """With no schema to say where a photo is, all the inputs go."""
    return attrs.evolve(review, inputs=binding.without_media(review.inputs or {}) if binding else None)
