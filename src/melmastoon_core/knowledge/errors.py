from melmastoon_core.errors import Conflict, InvalidInput, NotFound


class UnreadableFile(InvalidInput):
    """A document's file is empty, damaged, locked, or of a kind that cannot be read."""

    code = "MELMASTOON.AI.FILE_UNREADABLE"


class DocumentExists(Conflict):
    """Another document has that name. Ask to replace it, or choose another name."""

    code = "MELMASTOON.AI.DOCUMENT_EXISTS"


def no_such_document(namespace: str, document_id: str) -> NotFound:
    return NotFound(f"There is no document {document_id!r} in {namespace}.")
