"""Documents, the chunks that they are cut into, and the passages that a search finds."""

import attrs

GLOBAL_NAMESPACE = "kb_global"
"""The platform's namespace: every tenant reads it, and only an operator writes it."""


@attrs.frozen(kw_only=True)
class Document:
    id: str
    title: str
    text: str
    """Markdown or plain text."""
    edge: bool = False
    customers: bool = False


@attrs.frozen(kw_only=True)
class Chunk:
    heading: str
    """The headings above the text, outermost first, joined by ` > `."""
    text: str


@attrs.frozen(kw_only=True)
class Passage:
    """A chunk that a search found. As a citation, it says where an answer came from."""

    namespace: str
    document_id: str
    title: str
    heading: str
    text: str
    score: float
