from pydantic import Field

from melmastoon.settings.fields import Group


class LocalModelSettings(Group):
    embeddings_model: str | None = Field(None, description="A hub id or a folder, in place of the default.")
    speech_model: str | None = Field(None, description="A hub id or a folder, in place of the default.")
    edge_model: str | None = Field(None, description="A hub id, a folder or a file, in place of the default.")
