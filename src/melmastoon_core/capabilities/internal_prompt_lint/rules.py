from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.lint.report import Finding, Severity, worst
from melmastoon_core.prompts.lint.static import StaticLinter
from melmastoon_core.prompts.lint.subject import Subject


class PromptLintRules(Rules):
    def __init__(self, linter: StaticLinter) -> None:
        self._linter = linter

    def variables(self, job: Job) -> JsonObject:
        subject = Subject(job.inputs)
        fields = [
            {"name": name, "numberedLines": "\n".join(f"{n}| {line}" for n, line in enumerate(text.split("\n"), 1))}
            for name, text in subject.texts.items()
        ]
        return {"fields": fields, "supplied": subject.supplied}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        """Every answer passes through here, so no model can drop a static finding or lower its severity."""
        subject = Subject(job.inputs)
        findings = self._linter(subject)
        known = {(each.code, each.field, each.span) for each in findings}
        severity = worst([Severity.WARN, Severity(output["severity"])])
        for found in output["findings"]:
            field, span = found.get("field", "system"), found.get("span")
            span = span if span and 1 <= span["startLine"] <= span["endLine"] <= subject.span(field).end_line else None
            finding = Finding.of({**found, "field": field, "span": span, "severity": severity, "source": "model"})
            if (finding.code, finding.field, finding.span) not in known:
                findings.append(finding)
        return {
            "severity": worst(each.severity for each in findings).value,
            "findings": [each.document() for each in findings],
            "approxTokens": subject.approx_tokens,
        }
