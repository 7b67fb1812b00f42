"""Whether a template's placeholders will find a value."""

import difflib
import re
from collections.abc import Iterator

from melmastoon_core.catalog.schema_fields import Shape
from melmastoon_core.prompts.lint.report import Code, Finding, Severity
from melmastoon_core.prompts.lint.subject import Subject

_TAG = re.compile(r"\{\{\{?(?P<sigil>[#^/&>!=]?)(?P<name>[^{}]{1,300})\}\}")
_ANYTHING = Shape({}, ())
_FIELD = "userTemplate"
_MAX_DEPTH = 8


def in_system_message(subject: Subject) -> Iterator[Finding]:
    for field in ("system", "safetyHints", "metadata"):
        for tag in _TAG.finditer(subject.texts[field]):
            yield Finding(
                Code.INJECTION_VECTOR,
                Severity.BLOCK,
                field,
                subject.span(field, *tag.span()),
                "A placeholder in the system message would give a caller's text the authority of your instructions.",
                "Move it to userTemplate, the only field whose placeholders are filled in.",
            )


def unresolved(subject: Subject) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each tag that no input and no supplied variable can fill, with the names that are in reach there."""
    inputs = Shape.of(subject.input_schema)
    sections: list[Shape | None] = []
    for tag in _TAG.finditer(subject.texts[_FIELD]):
        sigil, name = tag["sigil"], tag["name"].strip()
        if sigil == "/":
            del sections[-1:]
        elif sigil in ("", "&", "#", "^"):
            scopes = [each for each in reversed(sections) if each is not None]
            first, *rest = name.split(".")
            outermost = _ANYTHING if first in subject.supplied else inputs.field(first)
            start = next(filter(None, (scope.field(first) for scope in scopes)), outermost)
            shape = (scopes or [inputs])[0] if name == "." else start and start.at(rest)
            if shape is None:
                near = [each for scope in (*scopes, inputs) for each in scope.names]
                yield tag, [f"{first}.{each}" for each in start.names] if start else [*near, *subject.supplied]
            if sigil in ("#", "^"):
                sections.append((shape or _ANYTHING).items() if sigil == "#" else None)


def against_inputs(subject: Subject) -> Iterator[Finding]:
    tags = list(_TAG.finditer(subject.texts[_FIELD]))
    depth = 0
    for tag in tags:
        if (depth := depth + {"#": 1, "^": 1, "/": -1}.get(tag["sigil"], 0)) > _MAX_DEPTH:
            yield _drift(subject, tag, f"Sections may nest {_MAX_DEPTH} deep at most.", "Pass the object whole.")
            return
    for tag, known in unresolved(subject):
        name = tag["name"].strip()
        likely = difflib.get_close_matches(name, known, n=1)
        yield _drift(
            subject,
            tag,
            f"The placeholder {name!r} is not in the input schema, so it would be left empty.",
            f"Write {likely[0]!r}." if likely else "Add it to the input schema, or remove it.",
        )
    for tag in tags:
        if tag["sigil"] in (">", "="):
            yield _drift(subject, tag, "Partials and other delimiters are not supported.", "Write the text in place.")
    used = {tag["name"].strip().split(".")[0] for tag in tags}
    if subject.supplied or "" in used:
        return  # Code, or {{.}}, may pass an input on under another name.
    properties = subject.input_schema.get("properties", {})
    for name in subject.input_schema.get("required", ()):
        field = properties.get(name)
        if name not in used and not (isinstance(field, dict) and field.get("x-media")):
            yield Finding(
                Code.INSTRUCTION_DRIFT,
                Severity.WARN,
                _FIELD,
                subject.span(_FIELD),
                f"The required input {name!r} never reaches the model.",
                f"Add {{{{{name}}}}} to the template, or make the input optional.",
            )


def _drift(subject: Subject, tag: re.Match[str], message: str, fix: str) -> Finding:
    return Finding(Code.INSTRUCTION_DRIFT, Severity.BLOCK, _FIELD, subject.span(_FIELD, *tag.span()), message, fix)
