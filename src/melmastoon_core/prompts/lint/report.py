"""What the linter finds."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self

import attrs

from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject


class Code(StrEnum):
    INSTRUCTION_DRIFT = "INSTRUCTION_DRIFT"
    PII_LEAK = "PII_LEAK"
    INJECTION_VECTOR = "INJECTION_VECTOR"
    OUTPUT_SCHEMA_INCONSISTENT = "OUTPUT_SCHEMA_INCONSISTENT"
    TONE_DRIFT = "TONE_DRIFT"
    COST_INEFFICIENT = "COST_INEFFICIENT"
    AMBIGUOUS_INSTRUCTION = "AMBIGUOUS_INSTRUCTION"


class Severity(StrEnum):
    PASS = "pass"
    WARN = "warn"
    BLOCK = "block"


def worst(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=list(Severity).index, default=Severity.PASS)


@attrs.frozen
class Span:
    """Lines count from 1. In a field that is JSON, they are those of its form with an indent of two."""

    start_line: int
    end_line: int


@attrs.frozen
class Finding:
    code: Code
    severity: Severity
    field: str
    """`system`, `userTemplate`, `safetyHints`, `fewShot`, `inputSchema`, `outputSchema` or `metadata`."""
    span: Span | None
    message: str
    suggested_fix: str | None
    source: str = "static"

    @classmethod
    def of(cls, found: JsonObject) -> Self:
        span = found.get("span")
        return cls(
            Code(found["code"]),
            Severity(found["severity"]),
            found["field"],
            Span(int(span["startLine"]), int(span["endLine"])) if span else None,
            found["message"],
            found.get("suggestedFix"),
            found["source"],
        )

    def document(self) -> JsonObject:
        found: JsonObject = {"code": self.code.value, "severity": self.severity.value, "field": self.field}
        if self.span:
            found["span"] = {"startLine": self.span.start_line, "endLine": self.span.end_line}
        if self.suggested_fix:
            found["suggestedFix"] = self.suggested_fix
        return {**found, "message": self.message, "source": self.source}

    def __str__(self) -> str:
        line = f" at line {self.span.start_line}" if self.span else ""
        return f"{self.code}{line}: {self.message} {self.suggested_fix or ''}".strip()


@attrs.frozen
class ApproxTokens:
    system: int
    fewshot: int


@attrs.frozen(kw_only=True)
class LintReport:
    severity: Severity
    findings: tuple[Finding, ...]
    approx_tokens: ApproxTokens
    provenance_id: str

    def require_no_block(self) -> Self:
        if self.severity is Severity.BLOCK:
            raise PromptLintFailed.of(self.findings)
        return self


class PromptLintFailed(InvalidInput):
    """The linter blocks this prompt, and nothing was stored."""

    code = "MELMASTOON.AI.PROMPT_LINT_FAILED"
    findings: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, findings: Iterable[Finding]) -> Self:
        findings = tuple(findings)
        error = cls("The linter blocks this prompt.", [Problem(each.field, str(each)) for each in findings])
        error.findings = findings
        return error
