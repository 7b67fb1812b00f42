"""A suite of cases. An output that breaks the schema or the capability's own rules fails its case before any grader."""

from typing import Any, Literal

import attrs

from melmastoon_core.json_values import JsonObject, lookup
from melmastoon_core.knowledge.values import Passage


@attrs.frozen(kw_only=True)
class Grader:
    """A check of what lies at `path` in the output; an empty path is the whole output."""

    type: Literal["schema", "rules", "exact", "contains", "excludes", "numeric", "length", "judge"]
    path: str = ""
    value: Any = None
    """For `judge`, the rubric."""
    tolerance: float = 0

    def passes(self, output: JsonObject) -> bool:
        """For every type but `judge`, which needs a model."""
        found = lookup(output, self.path) if self.path else output
        match self.type:
            case "schema" | "rules":
                return True
            case "exact":
                return bool(found == self.value) and isinstance(found, bool) == isinstance(self.value, bool)
            case "contains":
                return _contains(found, self.value)
            case "excludes":
                return not _contains(found, self.value)
            case "numeric":
                return self._is_near(found)
            case "length":
                return isinstance(found, str | list) and self._is_near(len(found))
            case "judge":
                raise ValueError("A judge is a model.")

    def _is_near(self, found: Any) -> bool:
        try:
            # Money travels as a decimal string.
            return not isinstance(found, bool) and abs(float(found) - float(self.value)) <= self.tolerance + 1e-9
        except (TypeError, ValueError):
            return False


def _contains(found: Any, wanted: Any) -> bool:
    """At any depth. Text is found within text, whatever its case; an object is found by the fields that it gives."""
    if isinstance(found, str) and isinstance(wanted, str):
        return wanted.casefold() in found.casefold()
    if isinstance(found, dict) and isinstance(wanted, dict) and wanted.items() <= found.items():
        return True
    members = found.values() if isinstance(found, dict) else found if isinstance(found, list) else ()
    return bool(found == wanted) or any(_contains(member, wanted) for member in members)


@attrs.frozen(kw_only=True)
class Source:
    title: str
    text: str


@attrs.frozen(kw_only=True)
class EvalCase:
    id: str
    inputs: JsonObject
    graders: tuple[Grader, ...] = ()
    sources: tuple[Source, ...] | None = None
    """Given in place of retrieval, so that the case does not depend on a tenant's documents."""

    @property
    def passages(self) -> tuple[Passage, ...] | None:
        if self.sources is None:
            return None
        return tuple(
            Passage(namespace="eval", document_id=each.title, title=each.title, heading="", text=each.text, score=1)
            for each in self.sources
        )


@attrs.frozen(kw_only=True)
class EvalSuite:
    id: str
    cases: tuple[EvalCase, ...]
    pass_threshold: float = 0.8
    """The share of cases that must pass."""
    delta_promote_threshold: float = 0.05
    """How far a candidate must beat the active version before the nightly job proposes it."""
