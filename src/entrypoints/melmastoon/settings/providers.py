from pydantic import Field

from melmastoon.settings.fields import Group


class ProviderSettings(Group):
    model: str | None = Field(
        None, description="`provider/model-id`, tried first wherever a built-in capability uses a language model."
    )
