"""A chunk as the pieces that can be quoted alone: sentences, list items, table rows and blocks of code."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from melmastoon_adapters.search.terms import terms
from melmastoon_core.knowledge.markdown import LIST_ITEM, Block, Kind, blocks_of, sentences_of

_LINK = re.compile(r"!?\[([^\[\]]*)\]\(([^()\s]*)[^()]{0,200}\)")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,2})(?=\S)([^*]{1,300}?)(?<=\S)\1(?![\w*])")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_LABELLED = re.compile(r"[^\W\d][\w /'’-]{0,30}:\s")
_QUESTION_MARK = re.compile(r"^[QAR]\s?[:.]\s+")
# A phrase in quotation marks is mostly an example, and says nothing about its own subject.
_EXAMPLE = re.compile(r'"[^"\s]+(?: [^"\s]+){2,60}"')
_UNWRAPPED_LINE_CHARS = 55


class Quote(NamedTuple):
    text: str
    kind: Kind
    block: int
    terms: frozenset[str]


@functools.lru_cache(maxsize=512)
def quotes_of(chunk: str) -> list[Quote]:
    return [
        Quote(text, block.kind, number, frozenset(terms(_EXAMPLE.sub(" ", text))))
        for number, block in enumerate(blocks_of(chunk))
        for text in _pieces(block)
        if any(map(str.isalnum, text))
    ]


def joined(quotes: list[Quote]) -> str:
    parts = [quotes[0].text]
    for before, quote in itertools.pairwise(quotes):
        runs_on = before.kind is quote.kind is Kind.PROSE and before.text[-1] in ".!?؟۔"
        parts += ["\n\n" if Kind.CODE in (before.kind, quote.kind) else " " if runs_on else "\n", quote.text]
    return "".join(parts)


def _pieces(block: Block) -> Iterator[str]:
    if block.kind is Kind.CODE:
        yield "\n".join(block.lines[1:-1]).strip("\n")
    elif block.kind is Kind.TABLE:
        header, _, *rows = (_cells(line) for line in block.lines)
        yield from (_row(header, row) for row in rows or [header])
    elif block.kind is Kind.LIST:
        yield from (_plain(re.sub(r"^[*+•]\s", "- ", item)) for item in _unwrapped(block.lines, in_list=True))
    else:
        for line in _unwrapped([line.removeprefix("> ") for line in block.lines], in_list=False):
            yield from sentences_of(_plain(_QUESTION_MARK.sub("", line)))


def _unwrapped(lines: list[str], *, in_list: bool) -> list[str]:
    """A paragraph wrapped at some width is one line; a notice with a fact on each line is several."""
    whole: list[str] = []
    for before, line in zip(["", *lines], map(str.strip, lines), strict=False):
        is_new = (len(before) < _UNWRAPPED_LINE_CHARS and not line[:1].islower()) or _starts_with_label(line)
        if not whole or (LIST_ITEM.match(line) if in_list else is_new):
            whole.append(line)
        else:
            whole[-1] += f" {line}"
    return whole


def _starts_with_label(line: str) -> bool:
    return not line[:1].islower() and bool(_LABELLED.match(line))


def _cells(line: str) -> list[str]:
    return [_plain(cell.replace("\\|", "|")) for cell in _CELL_EDGE.split(line.strip().removeprefix("|"))]


def _row(header: list[str], row: list[str]) -> str:
    rest = [(name, cell) for name, cell in zip([*header[1:], *[""] * len(row)], row[1:], strict=False) if cell]
    said = rest[0][1] if len(rest) == 1 else "; ".join(f"{name}: {cell}" if name else cell for name, cell in rest)
    return (": " if len(rest) == 1 else " – ").join(filter(None, [row[0], said]))


def _plain(text: str) -> str:
    pieces = _LINK.sub(lambda link: f"{link[1]} ({link[2]})" if "://" in link[2] else link[1], text).split("`")
    # Every second piece is code, where a star is a star.
    pieces[::2] = [_EMPHASIS.sub(r"\2", piece).replace("**", "") for piece in pieces[::2]]
    return " ".join("".join(pieces).split())
