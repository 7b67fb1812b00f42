import attrs

from melmastoon_core.access import Role
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.checks import CheckCapability, key_problems
from melmastoon_core.catalog.definition import CapabilityDefinition
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.store import Catalog, CatalogChanges, Registration, Shipped
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, InvalidInput
from melmastoon_core.evals.suite import StoredSuite
from melmastoon_core.prompts.lint_prompt import LintPrompt
from melmastoon_core.prompts.version import PromptVersion, Proof, Stage, Trail


class CapabilityExists(Conflict):
    """The tenant's catalog, or the platform's, has a capability with that key."""

    code = "MELMASTOON.AI.CAPABILITY_EXISTS"


@attrs.frozen
class RegisterCapability:
    catalog: Catalog
    changes: CatalogChanges
    shipped: Shipped
    check: CheckCapability
    lint: LintPrompt
    clock: Clock

    async def __call__(self, scope: Scope, definition: CapabilityDefinition) -> Capability:
        """It runs at once. Its first version needs only the linter, and is on record as unevaluated."""
        registration = await self.prepare(scope, definition)
        await self.changes.commit(registration)
        return registration.capability

    async def prepare(self, scope: Scope, definition: CapabilityDefinition) -> Registration:
        scope.require(Role.ADMIN)
        if problems := list(key_problems(definition.key)):
            raise InvalidInput("The capability is not valid.", problems)
        if any(definition.key in (each.key, each.prompt_id) for each in await self.catalog.capabilities(scope.owner)):
            raise CapabilityExists(f"There is a capability {definition.key} already. Choose another key.")
        capability, content, suite = definition.capability(scope.owner), definition.content(), definition.suite()
        if suite is not None:
            suite.check()
            if self.shipped.suite(suite.id):
                raise InvalidInput.at("evalSuiteId", "is a built-in suite's; choose another for your own cases")
        report = (await self.lint(scope, capability, content)).require_no_block()
        self.check(capability, content)
        if earlier := await self.catalog.arms(scope.owner, capability.prompt_id):
            # Or removing and registering would be a way round the eval and the approval.
            if earlier[0].version.content != content:
                raise CapabilityExists(
                    f"{capability.key} was removed, and can come back only with the prompt that it had. "
                    "Register that and promote a new version, or choose another key."
                )
            return Registration(capability=capability, version=None)
        now, author = self.clock.now(), scope.actor.subject
        version = PromptVersion(
            id=self.clock.new_id(),
            tenant_id=scope.owner,
            prompt_id=capability.prompt_id,
            number=1,
            content=content,
            stage=Stage.ACTIVE,
            author=author,
            created_at=now,
            trail=Trail(lint=report, proof=Proof.UNEVALUATED, activated_at=now),
        )
        stored = (
            StoredSuite(suite=suite, tenant_id=scope.owner, revision=1, changed_by=author, changed_at=now)
            if suite
            else None
        )
        return Registration(capability=capability, version=version, suite=stored)
