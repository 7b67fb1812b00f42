"""What an admin writes to register a capability."""

import attrs

from melmastoon_core.catalog.capability import CachePolicy, Capability, CostClass, Retrieval
from melmastoon_core.evals.suite import EvalCase, EvalSuite
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.version import Example, PromptContent, PromptMetadata
from melmastoon_core.reviews.policy import ReviewPolicy


@attrs.frozen(kw_only=True)
class FirstPrompt:
    system: str
    user_template: str
    safety_hints: tuple[str, ...] = ()
    few_shot: tuple[Example, ...] = ()
    metadata: PromptMetadata = attrs.Factory(PromptMetadata)


@attrs.frozen(kw_only=True)
class CapabilityDefinition:
    """A field that is left out takes the catalog's default."""

    key: str
    prompt: FirstPrompt
    input_schema: JsonObject
    output_schema: JsonObject
    primary_model: str
    display_name: str | None = None
    bounded_context: str | None = None
    edge_model: str | None = None
    fallback_chain: tuple[str, ...] = ()
    review_policy: ReviewPolicy | None = None
    latency_target_ms: int | None = None
    cost_class: CostClass | None = None
    eval_suite_id: str | None = None
    eval_cases: tuple[EvalCase, ...] = ()
    """The first cases of its suite."""
    cache_policy: CachePolicy | None = None
    timeout_ms: int | None = None
    max_output_tokens: int | None = None
    stream_field: str | None = None
    retrieval: Retrieval | None = None
    example: JsonObject | None = None

    @property
    def suite_id(self) -> str:
        return self.key if self.eval_suite_id is None else self.eval_suite_id

    def capability(self, tenant_id: str) -> Capability:
        known = (*(each.input for each in self.prompt.few_shot), *(case.inputs for case in self.eval_cases))
        defaults = {"display_name": self.key, "eval_suite_id": self.suite_id, "example": next(iter(known), None)}
        given = {
            name: value for name in attrs.fields_dict(Capability) if (value := getattr(self, name, None)) is not None
        }
        fields: JsonObject = {**defaults, **given}
        return Capability(tenant_id=tenant_id, prompt_id=self.key, **fields)

    def content(self) -> PromptContent:
        return PromptContent(
            **attrs.asdict(self.prompt, recurse=False),
            input_schema=self.input_schema,
            output_schema=self.output_schema,
            eval_suite_id=self.suite_id,
        )

    def suite(self) -> EvalSuite | None:
        return EvalSuite(id=self.suite_id, cases=self.eval_cases) if self.eval_cases else None
