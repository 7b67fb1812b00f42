"""The checks that need no model."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import attrs

from melmastoon_core.catalog.schema_fields import Shape
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.binding import EXPLANATION
from melmastoon_core.inference.ports import Compiler, Validator
from melmastoon_core.inference.schema_marks import MEDIA, marked_paths, without_read_only
from melmastoon_core.prompts.lint import placeholders, wording
from melmastoon_core.prompts.lint.report import Code, Finding, Severity
from melmastoon_core.prompts.lint.subject import INSTRUCTIONS, Subject

FindPersonalData = Callable[[str], Iterable[tuple[str, int, int]]]
"""Gives the kind, start and end of each piece."""

_MAX_FINDINGS_PER_CHECK = 20
_SECRET = re.compile(
    r"\b(?:[sr]k[-_][\w-]{20,}|AIza[\w-]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|xox[abprs]-[\w-]{10,}"
    r"|hf_\w{30,}|eyJ[\w-]{8,500}\.eyJ[\w-]{8,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY|://[^\s/:@]{1,100}:[^\s/@]{3,100}@"
    r"|(?i:\b(?:password|passwd|secret|api[ _-]?key|access[ _-]?token|bearer)\b\"?(?: is|:| ?=)? ['\"]?)"
    r"(?=[^\s{}]{0,100}\d)(?=[^\s{}]{0,100}[A-Za-z])[^\s{}]{8,}",
    re.ASCII,
)
_RESERVED_ADDRESS = re.compile(r"@example\.(com|org|net)$", re.I)
# NUL, direction overrides and tag characters. The marks and joiners that Persian and Arabic need are not among them.
_HIDDEN = re.compile("[\x00\u202d\u202e\U000e0000-\U000e007f]+")


@attrs.frozen
class StaticLinter:
    compiler: Compiler
    find_personal_data: FindPersonalData

    def __call__(self, subject: Subject) -> list[Finding]:
        """Blocking findings come first. None quotes a secret or personal data."""
        checks = (
            self._structure,
            self._leaks,
            _hidden_text,
            placeholders.in_system_message,
            wording.phrases,
            wording.contradictions,
            wording.tone,
            wording.cost,
        )
        findings: list[Finding] = []
        for check in checks:
            found = check(subject)
            if check is wording.phrases:  # Its warnings must not crowd out a block that comes later.
                found = iter(sorted(found, key=_blocks_first))
            findings += islice(found, _MAX_FINDINGS_PER_CHECK)
        return sorted(dict.fromkeys(findings), key=_blocks_first)

    def _structure(self, subject: Subject) -> Iterator[Finding]:
        validators: dict[str, Validator] = {}
        for field, schema in (("inputSchema", subject.input_schema), ("outputSchema", subject.output_schema)):
            try:
                validators[field] = self.compiler.validator(schema)
            except InvalidInput as error:
                yield unusable(subject, field, str(error), "Correct it to JSON Schema 2020-12.")
                continue
            if (types := Shape.of(schema).types) and "object" not in types:
                yield unusable(subject, field, "It must describe an object.", "Put the value in a field of one.")
            if schema.get("additionalProperties") is False and "patternProperties" not in schema:
                for name in sorted(set(schema.get("required", ())) - set(schema.get("properties", ()))):
                    yield unusable(subject, field, f"{name!r} is both required and forbidden.", "Declare it.")
        if len(validators) == 2:
            yield from self._examples(subject, validators["inputSchema"], validators["outputSchema"])
        try:
            self.compiler.template(subject.texts["userTemplate"])
        except InvalidInput as error:
            yield unusable(subject, "userTemplate", str(error), "Close each tag and each section.")
            return
        if not subject.texts["userTemplate"].strip():
            yield unusable(subject, "userTemplate", "It is empty.", "Put the inputs in it, as {{name}}.")
        if "inputSchema" in validators:
            yield from _media(subject)
            yield from placeholders.against_inputs(subject)

    def _examples(self, subject: Subject, inputs: Validator, finished: Validator) -> Iterator[Finding]:
        asked_for = self.compiler.validator(without_read_only(subject.output_schema))
        for number, example, span in subject.examples():
            output = example["output"]
            explanation = subject.explains and list(output) == [EXPLANATION]
            for side, code, problems in (
                ("input", Code.INSTRUCTION_DRIFT, inputs(example["input"])),
                ("output", Code.OUTPUT_SCHEMA_INCONSISTENT, not explanation and finished(output) and asked_for(output)),
            ):
                if problems:
                    message = f"Example {number} breaks the {side} schema: {problems[0]}."
                    yield Finding(code, Severity.BLOCK, "fewShot", span, message, "Correct the example or the schema.")

    def _leaks(self, subject: Subject) -> Iterator[Finding]:
        for field, text in subject.texts.items():
            for secret in _SECRET.finditer(text):
                message, fix = "This looks like a key or a password.", "Remove it, and replace it where it is in use."
                yield Finding(Code.PII_LEAK, Severity.BLOCK, field, subject.span(field, *secret.span()), message, fix)
        for field in (*INSTRUCTIONS, "fewShot"):
            text = subject.texts[field]
            for kind, start, end in self.find_personal_data(text):
                if not (field == "fewShot" and _RESERVED_ADDRESS.search(text[start:end])):
                    message = f"Personal data ({kind}) would go out with every request."
                    fix = "Remove it, or pass it as an input. An example may use an address at example.com."
                    yield Finding(Code.PII_LEAK, Severity.BLOCK, field, subject.span(field, start, end), message, fix)


def _media(subject: Subject) -> Iterator[Finding]:
    for path in marked_paths(subject.input_schema, MEDIA):
        shape = Shape.of(subject.input_schema).at(name or "0" for name in path)
        required = {name for node in shape.nodes for name in node.get("required", ())} if shape else None
        if required is not None and not {"mimeType", "data"} <= required:
            yield unusable(subject, "inputSchema", f"An {MEDIA} field must require mimeType and data.", "Require both.")


def _hidden_text(subject: Subject) -> Iterator[Finding]:
    for field, text in subject.texts.items():
        for hidden in _HIDDEN.finditer(text):
            message = "Invisible characters here make the model read what an approver cannot see."
            span = subject.span(field, *hidden.span())
            yield Finding(Code.INJECTION_VECTOR, Severity.BLOCK, field, span, message, "Type the line again.")


def unusable(subject: Subject, field: str, message: str, fix: str) -> Finding:
    code = Code.OUTPUT_SCHEMA_INCONSISTENT if field == "outputSchema" else Code.INSTRUCTION_DRIFT
    return Finding(code, Severity.BLOCK, field, subject.span(field), message, fix)


def _blocks_first(finding: Finding) -> bool:
    return finding.severity is not Severity.BLOCK
