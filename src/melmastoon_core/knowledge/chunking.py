"""Cuts a document at its headings, and a long section between its paragraphs, sentences, rows or lines."""

import asyncio
import math
from collections.abc import Iterator, Sequence

from melmastoon_core.knowledge.markdown import Block, Kind, blocks_of, sentences_of
from melmastoon_core.knowledge.values import TRAIL, Chunk, Document, Prepared

# With its title, that is about what a small embedding model reads.
MAX_CHUNK_CHARS = 1000
_MAX_HEADING_CHARS = 200


async def prepared(documents: Sequence[Document]) -> list[Prepared]:
    return await asyncio.to_thread(lambda: [Prepared(each, chunks_of(each.text)) for each in documents])


def chunks_of(text: str) -> list[Chunk]:
    return [
        Chunk(heading=heading, text=piece)
        for heading, blocks in _sections(text)
        for piece in _packed([part for block in blocks for part in _parts(block)], "\n\n")
    ]


def _sections(text: str) -> Iterator[tuple[str, list[Block]]]:
    trail: list[Block] = []
    body: list[Block] = []

    def section(next_level: int) -> tuple[str, list[Block]]:
        # A heading with nothing under it, such as NO SMOKING, is itself what there is to say.
        if not body and trail and trail[-1].level >= next_level:
            return TRAIL.join(each.text for each in trail[:-1]), [Block(Kind.PROSE, trail[-1].lines)]
        return TRAIL.join(each.text for each in trail), body

    for block in blocks_of(text):
        if block.kind is not Kind.HEADING or len(block.text) > _MAX_HEADING_CHARS:
            body.append(block)
            continue
        yield section(block.level)
        trail, body = [*(each for each in trail if each.level < block.level), block], []
    yield section(0)


def _parts(block: Block) -> list[str]:
    """Each part of a table keeps the header, and each part of code its fences."""
    if len(block.text) <= MAX_CHUNK_CHARS:
        return [block.text]
    head, tail = {Kind.TABLE: (2, 0), Kind.CODE: (1, 1)}.get(block.kind, (0, 0))
    top, lines, bottom = block.lines[:head], block.lines[head : len(block.lines) - tail], block.lines[-1:] * tail
    if sum(map(len, top + bottom)) > MAX_CHUNK_CHARS // 2:
        top, lines, bottom = [], block.lines, []
    if block.kind in (Kind.PROSE, Kind.HEADING):
        return _packed([piece for sentence in sentences_of(block.text) for piece in _cut(sentence)], " ")
    parts = _packed([piece for line in lines for piece in _cut(line)], "\n")
    return ["\n".join([*top, part, *bottom]) for part in parts]


def _cut(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_CHUNK_CHARS:
        space = text.rfind(" ", start + MAX_CHUNK_CHARS // 2, start + MAX_CHUNK_CHARS)
        end = space if space > 0 else start + MAX_CHUNK_CHARS
        yield text[start:end]
        start = end + (space > 0)
    yield text[start:]


def _packed(parts: list[str], separator: str) -> list[str]:
    """In pieces of about equal size, since a stub left over at the end would mean little alone."""
    total = sum(len(part) + len(separator) for part in parts)
    share = total / max(1, math.ceil(total / MAX_CHUNK_CHARS))
    pieces: list[list[str]] = []
    size = done = 0
    for part in parts:
        if not pieces or size + len(part) > MAX_CHUNK_CHARS or done + len(part) / 2 > share * len(pieces) + 1:
            pieces.append([])
            size = 0
        pieces[-1].append(part)
        size += len(part) + len(separator)
        done += len(part) + len(separator)
    return [separator.join(piece) for piece in pieces]
