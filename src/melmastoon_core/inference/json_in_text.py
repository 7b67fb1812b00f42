"""Reads JSON out of what a model writes: whole, or one field as it arrives."""

import json
import re
from typing import Any

from melmastoon_core.errors import Malformed, MelmastoonError
from melmastoon_core.inference.models import TextSink
from melmastoon_core.json_values import Json, storable

_DECODER = json.JSONDecoder(strict=False)
_MAX_STARTS = 20


def json_in(text: str, codec: Json) -> Any:
    """The JSON that is the text, or else the first object inside it, as in a code fence or after a greeting."""
    try:
        return codec.loads(text)
    except Malformed:
        pass
    start = text.find("{")
    for _ in range(_MAX_STARTS):
        if start < 0:
            break
        try:
            value, _ = _DECODER.raw_decode(text, start)
            return codec.loads(storable(json.dumps(value, ensure_ascii=False)))
        except json.JSONDecodeError as error:
            # Going on from the fault, so that a part of a broken object is not taken for the answer.
            start = text.find("{", max(error.pos, start + 1))
        except (RecursionError, ValueError, MelmastoonError):
            break
    raise Malformed("The answer is not a JSON object.")


_STRING_BODY = re.compile(
    r"""(?:[^"\\]+ | \\[^u] | \\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4} | \\u(?![dD][89abAB])[0-9a-fA-F]{4})*+""",
    re.VERBOSE,
)
_STRUCTURE = re.compile(r'["{}\[\],]')


class FieldStream:
    """Takes the pieces of a JSON object, and passes on the decoded text of one of its top-level string fields."""

    def __init__(self, field: str, sink: TextSink) -> None:
        self._field = field
        self._sink = sink
        self._pending = ""
        self._depth = 0
        self._in_string = False
        self._expects_key = False
        self._key = ""
        self._done = False

    def __call__(self, piece: str) -> None:
        text, at = self._pending + piece, 0
        while at < len(text) and not self._done:
            if self._in_string:
                body = _STRING_BODY.match(text, at)
                assert body is not None
                self._take(body[0])
                at = body.end()
                if text[at : at + 1] != '"':
                    break  # An escape is cut in two, or the string goes on in the next piece.
                at += 1
                self._end_string()
            elif mark := _STRUCTURE.search(text, at):
                at = mark.end()
                self._follow(mark[0])
            else:
                at = len(text)
        self._pending = "" if self._done else text[at:]

    def _follow(self, mark: str) -> None:
        if mark == '"':
            self._in_string = self._depth > 0
            return
        self._depth = max(0, self._depth + (mark in "{[") - (mark in "}]"))
        if self._depth == 1 and mark in "{,":
            self._expects_key, self._key = True, ""

    def _take(self, body: str) -> None:
        if self._depth != 1 or not body or not (self._expects_key or self._key == self._field):
            return
        try:
            text = storable(_DECODER.decode(f'"{body}"')) if "\\" in body else body
        except ValueError:
            self._done = True  # Not JSON after all; the check of the whole answer will say so.
            return
        if self._expects_key:
            self._key += text
        else:
            self._sink(text)

    def _end_string(self) -> None:
        self._in_string = False
        if self._depth == 1:
            self._done = not self._expects_key and self._key == self._field
            self._expects_key = False
