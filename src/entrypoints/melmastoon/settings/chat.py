from pydantic import Field

from melmastoon.settings.fields import Group


class ChatSettings(Group):
    agent_capability: str = Field("tutor.answer", description="What the built-in agent runs.")
    messages_per_minute: int = Field(600, gt=0, description="Chat messages that one project may send.")
