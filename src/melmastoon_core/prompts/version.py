"""A prompt is a series of versions. What a version says never changes; only its stage does."""

from datetime import datetime
from enum import StrEnum

import attrs

from melmastoon_core.json_values import JsonObject


class Stage(StrEnum):
    DRAFT = "draft"
    CANDIDATE = "candidate"
    ACTIVE = "active"
    RETIRED = "retired"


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
