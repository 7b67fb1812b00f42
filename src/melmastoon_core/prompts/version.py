"""A prompt is a series of versions. What a version says never changes; only its stage does."""

from datetime import datetime
from enum import StrEnum

import attrs

from melmastoon_core.catalog.schema_fields import without_annotations
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.lint.report import LintReport


class Stage(StrEnum):
    DRAFT = "draft"
    CANDIDATE = "candidate"
    ACTIVE = "active"
    RETIRED = "retired"
    """It was active once."""


class Proof(StrEnum):
    """What a version had to show in order to become active."""

    UNEVALUATED = "unevaluated"
    """A capability's first version, or one that its folder supplied."""
    EVALUATED = "evaluated"
    RESTORED = "restored"
    """The same text was active before."""


@attrs.frozen(kw_only=True)
class Example:
    input: JsonObject
    output: JsonObject


@attrs.frozen(kw_only=True)
class PromptMetadata:
    cost_class: str | None = None
    tone: str | None = None
    locale_targets: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class PromptContent:
    system: str
    user_template: str
    input_schema: JsonObject
    output_schema: JsonObject
    safety_hints: tuple[str, ...] = ()
    few_shot: tuple[Example, ...] = ()
    eval_suite_id: str | None = None
    metadata: PromptMetadata = PromptMetadata()

    def document(self) -> JsonObject:
        """What a model is shown or held to, under the API's names."""
        metadata = self.metadata
        return {
            "system": self.system,
            "userTemplate": self.user_template,
            "inputSchema": self.input_schema,
            "outputSchema": self.output_schema,
            "safetyHints": list(self.safety_hints),
            "fewShot": [{"input": each.input, "output": each.output} for each in self.few_shot],
            "metadata": {
                "costClass": metadata.cost_class,
                "tone": metadata.tone,
                "localeTargets": list(metadata.locale_targets),
            },
        }

    def schemas_unlike(self, other: "PromptContent") -> list[str]:
        """The names of the schemas that differ by more than their titles and descriptions."""
        pairs = {
            "inputSchema": (self.input_schema, other.input_schema),
            "outputSchema": (self.output_schema, other.output_schema),
        }
        return [name for name, (one, two) in pairs.items() if without_annotations(one) != without_annotations(two)]


@attrs.frozen(kw_only=True)
class PromptChanges:
    """A field that is left out carries over from the active version. One that is given is replaced whole."""

    system: str | None = None
    user_template: str | None = None
    input_schema: JsonObject | None = None
    output_schema: JsonObject | None = None
    output_schema_json: JsonObject | None = None
    """The specification's name for `outputSchema`."""
    safety_hints: tuple[str, ...] | None = None
    few_shot: tuple[Example, ...] | None = None
    eval_suite_id: str | None = None
    metadata: PromptMetadata | None = None
    note: str | None = None
    """Why this version exists."""

    def applied_to(self, content: PromptContent) -> PromptContent:
        given = {name: value for name, value in attrs.asdict(self, recurse=False).items() if value is not None}
        given.pop("note", None)
        if "output_schema_json" in given:
            if "output_schema" in given:
                raise InvalidInput.at("outputSchemaJson", "is another name for outputSchema; give only one")
            given["output_schema"] = given.pop("output_schema_json")
        return attrs.evolve(content, **given)


@attrs.frozen(kw_only=True)
class Trail:
    """The gates that a version has passed, and who let it through."""

    note: str | None = None
    lint: LintReport | None = None
    submitted_by: str | None = None
    proof: Proof | None = None
    eval_run_id: str | None = None
    review_id: str | None = None
    approved_by: str | None = None
    activated_at: datetime | None = None


@attrs.frozen(kw_only=True)
class PromptVersion:
    id: str
    tenant_id: str
    prompt_id: str
    number: int
    content: PromptContent
    stage: Stage
    author: str
    created_at: datetime
    trail: Trail = Trail()
