from pathlib import Path

from pydantic import Field

from melmastoon.settings.fields import Group


class LocalModelSettings(Group):
    models_dir: Path | None = Field(None, description="Holds downloaded models. By default, the user's cache folder.")
    embeddings_model: str | None = Field(
        None, description="A hub id or a folder, in place of the default. `off` searches by keywords alone."
    )
    speech_model: str | None = Field(None, description="A hub id or a folder, in place of the default.")
    edge_model: str | None = Field(None, description="A hub id, a folder or a file, in place of the default.")
    search_memory_mb: int = Field(
        1000, gt=0, description="The memory for search indexes. Past it, the least recently used are dropped."
    )
