"""The only way to live traffic: a promotion, an A/B arm and a change of model all ask an admin here."""

from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum

import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.approval_rules import KeepApprovalRules
from melmastoon_core.prompts.evidence import Evidence, basis
from melmastoon_core.prompts.prompt import FindPrompt, Prompt, VersionRef
from melmastoon_core.reviews.ports import Reviews
from melmastoon_core.reviews.review import Review, ReviewKind

_TIME_TO_DECIDE = timedelta(days=7)
_MAX_ARMS = 5


class Proposal(StrEnum):
    """The policy keys of promotion reviews."""

    PROMOTE = "prompt.promote"
    AB_TEST = "prompt.ab_test"
    MODEL = "model.promote"


@attrs.frozen
class PromotePrompt:
    find: FindPrompt
    evidence: Evidence
    rules: KeepApprovalRules
    reviews: Reviews
    clock: Clock

    async def __call__(self, scope: Scope, prompt_id: str, version: VersionRef) -> Review:
        """Open the review whose approval makes a proven candidate active. Asking twice gives the same review."""
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        proven = await self.evidence.for_candidate(scope, prompt, prompt.version(version))
        return await self._propose(scope, prompt, Proposal.PROMOTE, [{**proven, "percent": 100}])

    async def ab_test(self, scope: Scope, prompt_id: str, arms: Sequence[tuple[VersionRef, int]]) -> Review:
        """Each arm is a candidate and its percentage. The active version keeps the rest."""
        scope.require(Role.AUTHOR)
        prompt = await self.find(scope.owner, prompt_id)
        if not 1 <= len(arms) <= _MAX_ARMS:
            raise InvalidInput.at("arms", f"must hold 1 to {_MAX_ARMS} candidates")
        percents = {prompt.version(ref).id: percent for ref, percent in arms}
        if len(percents) < len(arms):
            raise InvalidInput.at("arms", "names a version twice")
        if min(percents.values()) < 1 or sum(percents.values()) > 99:
            raise InvalidInput.at("arms", "must give each arm 1 percent or more, and leave as much to the control")
        proven = [
            {**await self.evidence.for_candidate(scope, prompt, prompt.version(ref)), "percent": percent}
            for ref, percent in percents.items()
        ]
        return await self._propose(scope, prompt, Proposal.AB_TEST, proven)

    async def model(self, scope: Scope, prompt: Prompt, model: str) -> Review:
        """For the nightly job: serve the active version with the model that beat the present one."""
        proven = await self.evidence.from_eval(prompt, prompt.active, model)
        return await self._propose(scope, prompt, Proposal.MODEL, [{**proven, "percent": 100}])

    async def _propose(self, scope: Scope, prompt: Prompt, proposal: Proposal, versions: list[JsonObject]) -> Review:
        draft = {
            "promptId": prompt.id,
            "activeVersionId": prompt.active.id,
            "activeNumber": prompt.active.number,
            "versions": versions,
            "secondPerson": (await self.rules.of(prompt.owner)).second_person,
        }
        subject_id = versions[0]["versionId"]
        earlier = await self.reviews.pending_for(prompt.owner, subject_id)
        if earlier is not None and earlier.policy_key == proposal and same_proposal(earlier.draft or {}, draft):
            return earlier
        now = self.clock.now()
        review = Review(
            id=self.clock.new_id(),
            tenant_id=prompt.owner,
            kind=ReviewKind.PROMOTION,
            policy_key=proposal.value,
            subject_id=subject_id,
            capability_key=prompt.capability.key,
            requested_by=scope.actor.subject,
            created_at=now,
            deadline=now + _TIME_TO_DECIDE,
            draft=draft,
        )
        await self.reviews.add(review)
        return review


def same_proposal(one: JsonObject, other: JsonObject) -> bool:
    def essence(draft: JsonObject) -> list[object]:
        versions = [(each["versionId"], each["percent"], basis(each)) for each in draft["versions"]]
        return [draft["activeVersionId"], versions]

    return essence(one) == essence(other)
