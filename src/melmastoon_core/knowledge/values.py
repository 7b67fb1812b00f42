"""Documents, the chunks that they are cut into, and the passages that a search finds."""

import hashlib
import json
from enum import Enum, auto

import attrs

GLOBAL_NAMESPACE = "kb_global"
"""The platform's namespace: every tenant reads it, and only an operator writes it."""
MANUAL_SOURCE = "manual"
TRAIL = " > "

MAX_FILE_BYTES = 25_000_000
MAX_TEXT_CHARS = 2_000_000
MAX_CHUNKS = 10_000
MAX_TITLE_CHARS = 500
MAX_QUERY_CHARS = 8000


class Shelf(Enum):
    """The part of a namespace that a reader may see."""

    ALL = auto()
    CUSTOMERS = auto()
    CUSTOMERS_AND_MANUAL = auto()

    def holds(self, *, customers: bool, source: str) -> bool:
        return self is Shelf.ALL or customers or (self is Shelf.CUSTOMERS_AND_MANUAL and source == MANUAL_SOURCE)


@attrs.frozen(kw_only=True)
class Document:
    id: str
    title: str = ""
    text: str
    """Markdown or plain text."""
    edge: bool | None = False
    """Whether edge nodes get a copy. None keeps what is stored, and means no for a new document."""
    customers: bool | None = False
    """Whether chat may answer customers from it. None is as for `edge`."""
    source: str = ""
    """Where it came from, such as a file's path or a mirror."""

    @property
    def digest(self) -> str:
        """Of the title and the text."""
        return hashlib.sha256(json.dumps([self.title, self.text]).encode()).hexdigest()


@attrs.frozen(kw_only=True)
class Entry:
    """A stored document, without its text."""

    id: str
    title: str
    edge: bool
    customers: bool
    source: str
    digest: str
    characters: int


@attrs.frozen(kw_only=True)
class Namespace:
    name: str
    documents: int
    embedded: int
    """The documents with vectors from the present model. Until all have them, search goes by keywords."""


@attrs.frozen(kw_only=True)
class Chunk:
    heading: str
    """The headings above the text, outermost first, joined by ` > `."""
    text: str


@attrs.frozen
class Prepared:
    """A document that is ready to store."""

    document: Document
    chunks: list[Chunk]
    model: str = ""
    vectors: list[bytes] | None = None
    """One for each chunk, made by `model`."""

    @property
    def texts(self) -> list[str]:
        return [in_context(self.document.title, chunk.heading, chunk.text) for chunk in self.chunks]


@attrs.frozen(kw_only=True)
class Passage:
    """A chunk that a search found. As a citation, it says where an answer came from."""

    namespace: str
    document_id: str
    title: str
    heading: str
    text: str
    score: float
    similarity: float | None = None
    """The cosine between its meaning and the query's, where there is an embedding model."""


def in_context(title: str, heading: str, text: str) -> str:
    """A chunk as search reads it: a paragraph under `Parking` may never use that word."""
    above = heading if heading.partition(TRAIL)[0] == title else TRAIL.join(filter(None, [title, heading]))
    return f"{above}\n{text}" if above else text
