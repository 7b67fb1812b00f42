"""A suite of cases. An output that breaks the schema or the capability's own rules fails its case before any grader."""

from datetime import datetime
from typing import Any, Literal

import attrs

from melmastoon_core.access import checked_name
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject, lookup
from melmastoon_core.knowledge.values import Passage

MAX_CASES = 10_000


@attrs.frozen(kw_only=True)
class Grader:
    """A check of what lies at `path` in the output; an empty path is the whole output."""

    type: Literal["schema", "rules", "exact", "contains", "excludes", "numeric", "length", "judge"]
    path: str = ""
    value: Any = None
    """For `judge`, the rubric."""
    tolerance: float = 0

    @property
    def fault(self) -> str | None:
        """Why it could never pass, or never fail."""
        if self.type in ("numeric", "length") and not self._is_near(self.value):
            return "needs a number as its value, and a tolerance of 0 or more"
        if self.type == "judge" and not (isinstance(self.value, str) and self.value.strip()):
            return "needs the rubric as its value"
        if self.type in ("contains", "excludes") and self.value in (None, "", {}):
            return "needs the value to look for"
        return None

    def __str__(self) -> str:
        within = f" within {self.tolerance}" if self.tolerance else ""
        return f"{self.path or 'output'} {self.type} {self.value!r:.200}{within}"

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

    def check(self) -> None:
        checked_name("id", self.id)
        problems = []
        if not 1 <= len(self.cases) <= MAX_CASES:
            problems.append(Problem("cases", f"must hold 1 to {MAX_CASES} cases"))
        if not 0 < self.pass_threshold <= 1:
            problems.append(Problem("passThreshold", "must be above 0 and at most 1"))
        if not 0 < self.delta_promote_threshold <= 1:
            problems.append(Problem("deltaPromoteThreshold", "must be above 0 and at most 1"))
        seen = set()
        for index, case in enumerate(self.cases):
            if checked_name(f"cases.{index}.id", case.id) in seen:
                problems.append(Problem(f"cases.{index}.id", f"{case.id!r} is the id of an earlier case"))
            seen.add(case.id)
            faults = ((n, grader.fault) for n, grader in enumerate(case.graders))
            problems += [Problem(f"cases.{index}.graders.{n}", fault) for n, fault in faults if fault]
        if problems:
            raise InvalidInput("The suite is not valid.", problems[:20])

    def only_adds_to(self, earlier: "EvalSuite") -> bool:
        cases = {case.id: case for case in self.cases}
        return (
            self.pass_threshold >= earlier.pass_threshold
            and self.delta_promote_threshold >= earlier.delta_promote_threshold
            and all(cases.get(case.id) == case for case in earlier.cases)
        )


@attrs.frozen(kw_only=True)
class StoredSuite:
    suite: EvalSuite
    tenant_id: str
    revision: int = 0
    """0 for a built-in suite as it was shipped."""
    changed_by: str | None = None
    changed_at: datetime | None = None
