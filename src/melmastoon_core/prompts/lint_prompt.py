"""Runs `internal.prompt_lint` on a prompt, and adds what only its capability can tell."""

from collections.abc import Iterator

import attrs

from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.checks import path_problems
from melmastoon_core.catalog.rules import Job
from melmastoon_core.catalog.scope import Scope
from melmastoon_core.catalog.store import Shipped
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, Problem, TooLarge
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.inference.errors import InvalidInputs
from melmastoon_core.inference.ports import CapabilityCode
from melmastoon_core.inference.provenance import Purpose
from melmastoon_core.inference.requests import InferenceRequest
from melmastoon_core.inference.run_inference import RunInference
from melmastoon_core.json_values import Json, JsonObject
from melmastoon_core.prompts.lint.placeholders import unresolved
from melmastoon_core.prompts.lint.report import ApproxTokens, Code, Finding, LintReport, Severity, worst
from melmastoon_core.prompts.lint.static import StaticLinter, unusable
from melmastoon_core.prompts.lint.subject import Subject
from melmastoon_core.prompts.version import PromptContent

PROMPT_LINT = "internal.prompt_lint"
STATIC_STEP = "local/static"
MAX_PROMPT_BYTES = 200_000


@attrs.frozen
class LintPrompt:
    run_inference: RunInference
    bindings: Bindings
    linter: StaticLinter
    code: CapabilityCode
    shipped: Shipped
    json: Json
    clock: Clock

    async def __call__(
        self, scope: Scope, capability: Capability, content: PromptContent, active: PromptContent | None = None
    ) -> LintReport:
        """Stores nothing but its provenance. The use case that calls it has checked the roles."""
        inputs = self.inputs(capability, content)
        await self._check_form(scope, inputs)
        subject = Subject(inputs)
        blocked = any(each.severity is Severity.BLOCK for each in self.linter(subject))
        misfits = [] if blocked or active is None else self.misfits(scope, capability, content, active)
        result = await self.run_inference(
            InferenceRequest(
                actor=scope.actor,
                capability_key=PROMPT_LINT,
                inputs=inputs,
                purpose=Purpose.LINT,
                # A prompt that is blocked anyway, perhaps for a key in it, is shown to no model.
                pinned_step=STATIC_STEP if blocked or misfits else None,
            )
        )
        assert result.output is not None
        findings = (*misfits, *map(Finding.of, result.output["findings"]))
        return LintReport(
            severity=worst(each.severity for each in findings),
            findings=findings,
            approx_tokens=ApproxTokens(**result.output["approxTokens"]),
            provenance_id=result.provenance.id,
        )

    def inputs(self, capability: Capability, content: PromptContent) -> JsonObject:
        inputs = content.document()
        inputs["metadata"]["costClass"] = content.metadata.cost_class or capability.cost_class.value
        if shipped := self.shipped.prompt(capability):
            inputs["explains"] = any(step.explained_by for step in capability.chain())
        return {**inputs, "suppliedVariables": self._supplied(capability, shipped)}

    def misfits(
        self, scope: Scope, capability: Capability, content: PromptContent, active: PromptContent
    ) -> list[Finding]:
        """How a sound prompt would break the capability's code, or slip past its review policy."""
        subject, has_code = Subject(content.document()), self.shipped.has_code(capability)
        findings = []
        if has_code or (capability.tenant_id == PLATFORM and not scope.platform):
            fixed = (self.shipped.prompt(capability) if has_code else None) or active
            for field in content.schemas_unlike(fixed):
                message = f"The rules and the review policy of {capability.key} rest on this schema."
                fix = "Change only its titles and descriptions, or register a capability of your own."
                findings.append(unusable(subject, field, message, fix))
        findings += [
            unusable(subject, "outputSchema", f"{problem}.", "Keep the field, or change the row first.")
            for problem in path_problems(capability, content, has_code=has_code)
        ]
        return findings or list(self._broken_examples(capability, subject))

    def _broken_examples(self, capability: Capability, subject: Subject) -> Iterator[Finding]:
        rules = self.code.rules(capability)
        for number, example, span in subject.examples():
            for problem in rules.check_inputs(example["input"]):
                message = f"The input of example {number} breaks the capability's rules: {problem}."
                yield Finding(Code.INSTRUCTION_DRIFT, Severity.BLOCK, "fewShot", span, message, "Correct the example.")

    def _supplied(self, capability: Capability, shipped: PromptContent | None) -> list[str]:
        names = {"sources"} if capability.retrieval else set()
        if shipped is not None and self.shipped.has_code(capability):
            example = capability.example or {}
            job = Job(tenant_id=capability.tenant_id, inputs=example, now=self.clock.now())
            variables = self.code.rules(capability).variables(job)
            names |= {name for name, value in variables.items() if name not in example or example[name] != value}
            if any(step.explained_by for step in capability.chain()):
                names.add("result")
            # Some exist only beside a method's result, or for other inputs. The folder's own template knows those.
            own = Subject({**shipped.document(), "suppliedVariables": sorted(names)})
            names |= {tag["name"].strip().split(".")[0] for tag, _ in unresolved(own)}
        return sorted(names)

    async def _check_form(self, scope: Scope, inputs: JsonObject) -> None:
        if len(self.json.dumps(inputs)) > MAX_PROMPT_BYTES:
            raise TooLarge(f"A prompt with its schemas and examples may have {MAX_PROMPT_BYTES // 1000} kB at most.")
        try:
            (await self.bindings.active(scope.actor.tenant_id, PROMPT_LINT)).check_inputs(inputs)
        except InvalidInputs as error:
            problems = [Problem(each.path.removeprefix("inputs."), each.message) for each in error.problems]
            raise InvalidInput("The prompt is not valid.", problems) from None
