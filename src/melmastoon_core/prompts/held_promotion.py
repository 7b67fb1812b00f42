"""What an admin's approval of a promotion does. Days may have passed, so every gate is checked again."""

import attrs

from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.steps import LOCAL, StepKind
from melmastoon_core.catalog.store import Activation, CatalogChange, Redefinition
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.ab_test import CONTROL, AbArm, AbTest
from melmastoon_core.prompts.approval_rules import KeepApprovalRules
from melmastoon_core.prompts.errors import SecondPersonRequired, StaleProposal
from melmastoon_core.prompts.evidence import Evidence, basis
from melmastoon_core.prompts.promote_prompt import Proposal
from melmastoon_core.prompts.prompt import FindPrompt, Prompt
from melmastoon_core.prompts.version import Proof, Stage
from melmastoon_core.reviews.ports import Settlement
from melmastoon_core.reviews.review import Review


@attrs.frozen
class HeldPromotion:
    find: FindPrompt
    evidence: Evidence
    rules: KeepApprovalRules
    clock: Clock

    async def approved(self, scope: Scope, review: Review, edit: JsonObject | None) -> Settlement:
        if edit is not None:
            raise InvalidInput.at("output", "cannot change a promotion; reject it, and write a new version")
        draft = review.draft
        assert draft is not None
        prompt = await self.find(review.tenant_id, review.capability_key)
        if prompt.active.id != draft["activeVersionId"]:
            raise StaleProposal(f"Version {prompt.active.number} has become active since. Propose it against that.")
        second_person = draft["secondPerson"] or (await self.rules.of(prompt.owner)).second_person
        proven = []
        for shown in draft["versions"]:
            version = prompt.version(shown["versionId"])
            if review.policy_key == Proposal.MODEL:
                now = await self.evidence.from_eval(prompt, version, shown["eval"]["model"])
            elif second_person and version.author == scope.actor.subject:
                raise SecondPersonRequired(f"You wrote version {version.number}, so another admin must approve it.")
            else:
                now = await self.evidence.for_candidate(scope, prompt, version)
            if basis(now) != basis(shown):
                raise StaleProposal("The suite or the model is no longer the one shown here. Propose it again.")
            proven.append({**now, "percent": shown["percent"]})
        return Settlement(review=review, change=self._change(review, prompt, proven, scope.actor.subject))

    async def refused(self, review: Review) -> Settlement:
        return Settlement(review=review)

    def _change(self, review: Review, prompt: Prompt, proven: list[JsonObject], by: str) -> CatalogChange:
        first, now = proven[0], self.clock.now()
        if review.policy_key == Proposal.MODEL:
            return Redefinition(before=prompt.capability, after=_served_by(prompt.capability, first["eval"]["model"]))
        if review.policy_key == Proposal.AB_TEST:
            shares = [(f"v{each['number']}", each["versionId"], each["percent"]) for each in proven]
            shares.insert(0, (CONTROL, prompt.active.id, 100 - sum(each["percent"] for each in proven)))
            arms = tuple(AbArm(name=f"{name}@{review.id[-12:]}", version_id=v, percent=p) for name, v, p in shares)
            return AbTest(
                id=review.id, tenant_id=prompt.owner, prompt_id=prompt.id, arms=arms, approved_by=by, started_at=now
            )
        version = prompt.version(first["versionId"])
        trail = attrs.evolve(
            version.trail,
            proof=Proof(first["proof"]),
            eval_run_id=first["eval"] and first["eval"]["runId"],
            review_id=review.id,
            approved_by=by,
            activated_at=now,
        )
        return Activation(version=attrs.evolve(version, stage=Stage.ACTIVE, trail=trail), baseline_id=prompt.active.id)


def _served_by(capability: Capability, model: str) -> Capability:
    """The model takes over the explanations, or else goes in front of the first model, which stays as a fallback."""
    names = [name for name in (capability.primary_model, *capability.fallback_chain) if name != "none"]
    for index, step in enumerate(capability.chain()):
        if step.explained_by:
            names[index] = f"{LOCAL}/{step.name}+{model}"
        elif step.kind is StepKind.MODEL:
            names.insert(index, model)
            break
    primary, *rest = dict.fromkeys(names)
    return attrs.evolve(capability, primary_model=primary, fallback_chain=tuple(rest))
