"""The product's own manual, which is the first content of `kb_global`."""

from pathlib import Path

from melmastoon_core.knowledge.markdown import title_of
from melmastoon_core.knowledge.values import Document

_PACKAGE = Path(__file__).parent
# The wheel carries docs/ inside the package; a checkout has it at the top.
_FOLDER = _PACKAGE / "manual" if (_PACKAGE / "manual").is_dir() else _PACKAGE.parents[2] / "docs"


def manual_pages() -> list[Document]:
    texts = {path: path.read_text("utf-8").strip() for path in sorted(_FOLDER.glob("*.md"))}
    return [
        Document(id=f"manual/{path.name}", title=title_of(text) or path.stem, text=text)
        for path, text in texts.items()
        if text
    ]
