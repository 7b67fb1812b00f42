"""A PDF has no headings or paragraphs, only lines. Their size and spacing tell the rest."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2

from melmastoon_adapters.files.reading_order import RIGHT_TO_LEFT, in_reading_order
from melmastoon_core.errors import TooLarge
from melmastoon_core.knowledge.errors import UnreadableFile
from melmastoon_core.knowledge.values import MAX_TEXT_CHARS

_HEADING_SCALE = 1.15
_MAX_HEADING_CHARS = 100
_PARAGRAPH_GAP = 1.6


class _Line(NamedTuple):
    text: str
    page: int
    size: int
    bottom: float


def from_pdf(data: bytes) -> tuple[str, str]:
    lines: list[_Line] = []
    characters = 0
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            for number, page in enumerate(pdf, 1):
                text = page.get_textpage()
                if (characters := characters + text.count_chars()) > MAX_TEXT_CHARS:
                    raise TooLarge(f"The file holds over {MAX_TEXT_CHARS:,} characters of text. Split it.")
                lines += _lines(text, number)
                page.close()
    except pypdfium2.PdfiumError as error:
        cause = "has a password. Save a copy without it" if "password" in str(error) else "is damaged, or is not a PDF"
        raise UnreadableFile(f"The file {cause}.") from None
    return "", "".join(_markdown(lines)).strip() if lines else ""


def _lines(text: Any, page: int) -> Iterator[_Line]:
    last = text.count_chars() - 1

    def box(at: int) -> Any:
        index = pypdfium2.raw.FPDFText_GetCharIndexFromTextIndex(text, at)
        return text.get_charbox(min(max(index, 0), last), loose=True)

    for found in re.finditer(r"\S[^\r\n]*", text.get_text_range()):
        _, bottom, _, top = box(found.start())
        line = found[0]
        if RIGHT_TO_LEFT.search(line):
            words = (range(*word.span()) for word in re.finditer(r"\S+", line))
            line = in_reading_order([[(box(found.start() + at)[0], line[at]) for at in word] for word in words])
        # U+FFFE stands for the hyphen of a word that was broken across lines.
        yield _Line(line.replace("\ufffe", "").strip(), page, round(top - bottom), bottom)


def _markdown(lines: list[_Line]) -> Iterator[str]:
    usage: Counter[int] = Counter()
    for line in lines:
        usage[line.size] += len(line.text)
    body = usage.most_common(1)[0][0]
    larger = sorted((size for size in usage if size > body * _HEADING_SCALE), reverse=True)
    before: _Line | None = None
    for line in lines:
        # With no headings to cite, the page says where a passage is.
        if (before is None or before.page != line.page) and not larger and lines[-1].page > 1:
            yield f"\n\n## Page {line.page}"
        runs_on = before is not None and _runs_on(before, line)
        if line.size in larger and len(line.text) <= _MAX_HEADING_CHARS:
            wrapped = runs_on and before is not None and before.size == line.size
            yield f" {line.text}" if wrapped else f"\n\n{'#' * min(larger.index(line.size) + 1, 6)} {line.text}"
        else:
            yield f"\n{line.text}" if runs_on else f"\n\n{line.text}"
        before = line


def _runs_on(before: _Line, line: _Line) -> bool:
    return before.page == line.page and 0 <= before.bottom - line.bottom <= line.size * _PARAGRAPH_GAP
