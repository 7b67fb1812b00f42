"""The product's own manual, which is the first content of `kb_global`."""

from pathlib import Path

from melmastoon_core.knowledge.values import Document

_PACKAGE = Path(__file__).parent
# The wheel carries docs/ inside the package; a checkout has it at the top.
_FOLDER = _PACKAGE / "manual" if (_PACKAGE / "manual").is_dir() else _PACKAGE.parents[2] / "docs"


def manual_pages() -> list[Document]:
    pages = []
    for path in sorted(_FOLDER.glob("*.md")):
        text = path.read_text("utf-8")
        pages.append(Document(id=f"manual/{path.name}", title=text.partition("\n")[0].lstrip("# "), text=text))
    return pages
