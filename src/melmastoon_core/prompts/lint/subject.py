"""A prompt as the linter sees it: named fields of numbered lines."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import attrs

from melmastoon_core.inference.models import estimated_tokens
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.lint.report import Span

INSTRUCTIONS = ("system", "userTemplate", "safetyHints")

_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)|\n(?=[ \t]*[a-z]))+[.!?]?")


def indented(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@attrs.frozen
class Sentence:
    field: str
    span: Span
    text: str


class Subject:
    """Made from the inputs of `internal.prompt_lint`."""

    def __init__(self, inputs: JsonObject) -> None:
        self.input_schema: JsonObject = inputs.get("inputSchema", {})
        self.output_schema: JsonObject = inputs["outputSchema"]
        self.few_shot: list[JsonObject] = inputs.get("fewShot", [])
        self.metadata: JsonObject = inputs.get("metadata", {})
        self.supplied: list[str] = inputs.get("suppliedVariables", [])
        self.explains: bool = inputs.get("explains", False)
        self.texts: dict[str, str] = {
            "system": inputs["system"],
            "userTemplate": inputs["userTemplate"],
            "safetyHints": "\n".join(inputs.get("safetyHints", ())),
            "fewShot": indented(self.few_shot),
            "inputSchema": indented(self.input_schema),
            "outputSchema": indented(self.output_schema),
            "metadata": indented(self.metadata),
        }

    def span(self, field: str, start: int = 0, end: int | None = None) -> Span:
        """The lines that hold these characters; by default, the whole field."""
        text = self.texts[field]
        first = text.count("\n", 0, start) + 1
        return Span(first, first + text[start:end].rstrip("\n").count("\n"))

    def examples(self) -> Iterator[tuple[int, JsonObject, Span]]:
        line = 2
        for number, example in enumerate(self.few_shot, 1):
            more = indented(example).count("\n")
            yield number, example, Span(line, line + more)
            line += more + 1

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Of the instructions. One that is wrapped over two lines stays whole."""
        found = []
        for field in INSTRUCTIONS:
            text, line, counted = self.texts[field], 1, 0
            for match in _SENTENCE.finditer(text):
                line, counted = line + text.count("\n", counted, match.start()), match.start()
                if words := " ".join(match[0].split()).lstrip("-* "):
                    found.append(Sentence(field, Span(line, line + match[0].count("\n")), words))
        return found

    @property
    def approx_tokens(self) -> dict[str, int]:
        examples = json.dumps(self.few_shot, ensure_ascii=False, separators=(",", ":"))
        return {
            "system": estimated_tokens(self.texts["system"] + self.texts["safetyHints"]),
            "fewshot": estimated_tokens(examples) if self.few_shot else 0,
        }
