"""Cuts a document at its headings, and a long section at its paragraphs."""

import re
import textwrap
from collections.abc import Iterator

from melmastoon_core.knowledge.values import Chunk

MAX_CHUNK_CHARS = 1500
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")


def chunks_of(text: str) -> list[Chunk]:
    return [Chunk(heading=heading, text=piece) for heading, body in _sections(text) for piece in _pieces(body)]


def _sections(text: str) -> Iterator[tuple[str, str]]:
    trail: list[tuple[int, str]] = []
    body: list[str] = []
    in_code = False
    for line in text.splitlines():
        in_code ^= line.lstrip().startswith("```")
        if in_code or not (match := _HEADING.fullmatch(line)):
            body.append(line)
            continue
        yield " > ".join(title for _, title in trail), "\n".join(body)
        level = len(match[1])
        trail = [*((depth, title) for depth, title in trail if depth < level), (level, match[2].strip())]
        body = []
    yield " > ".join(title for _, title in trail), "\n".join(body)


def _pieces(body: str) -> Iterator[str]:
    piece = ""
    for paragraph in filter(None, map(str.strip, body.split("\n\n"))):
        for part in [paragraph] if len(paragraph) <= MAX_CHUNK_CHARS else textwrap.wrap(paragraph, MAX_CHUNK_CHARS):
            if piece and len(piece) + len(part) > MAX_CHUNK_CHARS:
                yield piece
                piece = ""
            piece = f"{piece}\n\n{part}" if piece else part
    if piece:
        yield piece
