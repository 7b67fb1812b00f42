"""As much of Markdown's structure as it takes to cut a document, and to quote from it."""

import re
from collections.abc import Iterator
from enum import Enum, auto

import attrs

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})")
_RULE = re.compile(r" {0,3}([-*_=] ?){3,200}")
_BOLD_LINE = re.compile(r"\*\*([^*]{1,80}[^*.!?])\*\*:?")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[|: -]+")
_FRONT_MATTER = re.compile(r"\A---\n\w+:.{0,4000}?\n---\n", re.DOTALL)
LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?؟۔])\s+|(?<=[.!?][\"”»)])\s+")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.g|i\.e|Mrs?|Ms|Dr|St|vs|No|Tel|Ext|approx|Fig|Mme|M)|^\d{1,3})\.$")
# Below the six levels that Markdown has.
_UNMARKED_LEVEL = 7


class Kind(Enum):
    HEADING = auto()
    PROSE = auto()
    LIST = auto()
    TABLE = auto()
    CODE = auto()


@attrs.frozen
class Block:
    kind: Kind
    lines: list[str]
    level: int = 0

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def blocks_of(text: str) -> Iterator[Block]:
    text = _FRONT_MATTER.sub("", "\n".join(text.replace("\xa0", " ").splitlines()))
    lines = [line.rstrip() for line in text.split("\n")]
    at = 0
    while at < len(lines):
        line, following = lines[at], lines[at + 1] if at + 1 < len(lines) else ""
        end = at + 1
        if not line or _RULE.fullmatch(line):
            pass
        elif fence := _FENCE.match(line):
            while end < len(lines) and not lines[end].lstrip().startswith(fence[1]):
                end += 1
            yield Block(Kind.CODE, [line.lstrip(), *lines[at + 1 : end], fence[1]])
            end += 1
        elif hashes := _HASHES.fullmatch(line):
            yield Block(Kind.HEADING, [hashes[2].removesuffix(" " + hashes[1])], len(hashes[1]))
        elif _UNDERLINE.fullmatch(following) and not LIST_ITEM.match(line) and not line.endswith("."):
            yield Block(Kind.HEADING, [line.strip()], 1 if "=" in following else 2)
            end += 1
        elif _starts_table(lines, at):
            while end < len(lines) and "|" in lines[end]:
                end += 1
            yield Block(Kind.TABLE, lines[at:end])
        elif title := _unmarked_heading(line):
            yield Block(Kind.HEADING, [title], _UNMARKED_LEVEL)
        else:
            is_list = bool(LIST_ITEM.match(line))
            while end < len(lines) and not _interrupts(lines, end) and (is_list or not LIST_ITEM.match(lines[end])):
                end += 1
            yield Block(Kind.LIST if is_list else Kind.PROSE, lines[at:end])
        at = end


def sentences_of(text: str) -> list[str]:
    sentences: list[list[str]] = []
    for piece in filter(None, _SENTENCE_END.split(text.strip())):
        before = sentences[-1][-1] if sentences else ""
        if _ABBREVIATION.search(before[-12:]) or (before.endswith((".m.", "etc.")) and not piece[0].isupper()):
            sentences[-1].append(piece)
        else:
            sentences.append([piece])
    return [" ".join(pieces) for pieces in sentences]


def title_of(text: str) -> str | None:
    """The top heading, if the text starts with one."""
    first = next(blocks_of(text[:5000]), None)
    return first.text if first and first.level == 1 else None


def _starts_table(lines: list[str], at: int) -> bool:
    return "|" in lines[at] and at + 1 < len(lines) and bool(_TABLE_RULE.fullmatch(lines[at + 1]))


def _interrupts(lines: list[str], at: int) -> bool:
    line = lines[at]
    return not line or any(mark.match(line) for mark in (_FENCE, _HASHES, _RULE)) or _starts_table(lines, at)


def _unmarked_heading(line: str) -> str | None:
    """Word processors' users write a heading in bold, and plain text has it in capitals."""
    if bold := _BOLD_LINE.fullmatch(line):
        return bold[1].rstrip(": ")
    words = line.removesuffix(":")
    is_title = len(words) <= 50 and words.isupper() and re.fullmatch(r"(?:[^\W\d_]|[ &/'’-]){3,}", words)
    return words.strip() if is_title and not LIST_ITEM.match(line) and _is_cased(words) else None


def _is_cased(words: str) -> bool:
    """An Arabic sentence that holds one Latin acronym also counts as upper case."""
    return all(letter.isupper() for letter in words if letter.isalpha())
