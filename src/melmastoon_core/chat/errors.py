from melmastoon_core.errors import Conflict, InvalidInput, MelmastoonError, NotFound


class ProjectNotFound(NotFound):
    """There is no such project, or it is someone else's."""

    code = "MELMASTOON.CHAT.PROJECT_NOT_FOUND"


class MessageIdReused(Conflict):
    """The clientMessageId came with other content before."""

    code = "MELMASTOON.CHAT.CLIENT_MESSAGE_ID_REUSED"


class BadResponse(InvalidInput):
    """An agent's response is malformed, or names a thread or a message that does not exist."""

    code = "MELMASTOON.CHAT.BAD_RESPONSE"


class RequestExpired(MelmastoonError):
    """No agent took the message from the request queue in time."""

    code = "MELMASTOON.CHAT.REQUEST_EXPIRED"


class AgentFailed(MelmastoonError):
    """The agent took the message and gave up on it."""

    code = "MELMASTOON.CHAT.AGENT_FAILED"


class ImportConflict(Conflict):
    """An imported row has the id of a stored one, and other content."""

    code = "MELMASTOON.CHAT.IMPORT_CONFLICT"
