"""A prompt and its suite as plain files, named as in a capability's folder."""

from collections.abc import Callable, Mapping
from typing import Any

from melmastoon_adapters import codec
from melmastoon_core.errors import InvalidInput, MelmastoonError
from melmastoon_core.evals.suite import EvalSuite
from melmastoon_core.prompts.lint.subject import indented
from melmastoon_core.prompts.version import PromptChanges, PromptContent

_TEXTS = {"system.md": "system", "user.mustache": "userTemplate"}
_SCHEMAS = {"input.schema.json": "inputSchema", "output.schema.json": "outputSchema"}
_REST, _SUITE = "prompt.json", "evals.json"
FILE_NAMES = (*_TEXTS, *_SCHEMAS, _REST, _SUITE)


def to_files(content: PromptContent, suite: EvalSuite | None) -> dict[str, str]:
    fields = codec.to_wire(content)
    texts = {name: fields.pop(field) for name, field in _TEXTS.items()}
    documents = {**{name: fields.pop(field) for name, field in _SCHEMAS.items()}, _REST: fields}
    if suite is not None:
        documents[_SUITE] = codec.to_wire(suite)
    return {**texts, **{name: indented(value) + "\n" for name, value in documents.items()}}


def from_files(files: Mapping[str, str]) -> tuple[PromptChanges, EvalSuite | None]:
    """What a missing file would say carries over from the active version."""
    if not files or files.keys() - FILE_NAMES:
        raise InvalidInput.at("files", f"must be one or more of {', '.join(FILE_NAMES)}")
    texts = {name: text.removeprefix("\ufeff").replace("\r\n", "\n") for name, text in files.items()}

    def read(name: str, structure: Callable[[Any], Any]) -> Any:
        try:
            return structure(codec.parse(texts[name])) if name in texts else None
        except MelmastoonError as error:
            raise InvalidInput(f"{name}: {error.detail}", error.problems) from None

    fields = {field: texts[name] for name, field in _TEXTS.items() if name in texts}
    fields |= {field: read(name, lambda schema: schema) for name, field in _SCHEMAS.items() if name in texts}
    rest = read(_REST, lambda data: codec.from_wire(data, PromptChanges)) or PromptChanges()
    return codec.patched(rest, fields), read(_SUITE, lambda data: codec.from_wire(data, EvalSuite))
