from pydantic import Field

from melmastoon.settings.fields import Group


class GovernanceSettings(Group):
    shadow_model: str | None = Field(None, description="The model that the nightly evals try the active prompts on.")
