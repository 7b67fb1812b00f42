import difflib

import attrs

from melmastoon_core.prompts.lint.subject import Subject
from melmastoon_core.prompts.version import PromptVersion


@attrs.frozen
class FieldDiff:
    field: str
    before: str
    after: str
    unified: str


@attrs.frozen(kw_only=True)
class PromptDiff:
    before_id: str
    after_id: str
    fields: list[FieldDiff]
    """Only those that differ."""


def diff(before: PromptVersion, after: PromptVersion) -> PromptDiff:
    old, new = _texts(before), _texts(after)
    fields = []
    for field in (name for name in old if old[name] != new[name]):
        names = f"{before.number}/{field}", f"{after.number}/{field}"
        lines = difflib.unified_diff(old[field].split("\n"), new[field].split("\n"), *names, lineterm="")
        fields.append(FieldDiff(field, old[field], new[field], "\n".join(lines)))
    return PromptDiff(before_id=before.id, after_id=after.id, fields=fields)


def _texts(version: PromptVersion) -> dict[str, str]:
    return {**Subject(version.content.document()).texts, "evalSuiteId": version.content.eval_suite_id or ""}
