from melmastoon_core.errors import Conflict, InvalidInput, NotFound


class ProjectNotFound(NotFound):
    """There is no such project, or it is someone else's."""

    code = "MELMASTOON.CHAT.PROJECT_NOT_FOUND"


class MessageIdReused(Conflict):
    """The clientMessageId came with other content before."""

    code = "MELMASTOON.CHAT.CLIENT_MESSAGE_ID_REUSED"


class BadResponse(InvalidInput):
    """An agent's response is malformed, or names a thread that does not exist."""

    code = "MELMASTOON.CHAT.BAD_RESPONSE"
