"""Each setting `name` is read from `MELMASTOON_NAME`. The server also reads some under their bare names."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError

from melmastoon.settings.base import BaseSettings
from melmastoon.settings.chat import ChatSettings
from melmastoon.settings.edge import EdgeSettings
from melmastoon.settings.fields import Unprefixed
from melmastoon.settings.governance import GovernanceSettings
from melmastoon.settings.local_models import LocalModelSettings
from melmastoon.settings.providers import ProviderSettings
from melmastoon.settings.telemetry import TelemetrySettings
from melmastoon_core.errors import Misconfigured, Problem

PREFIX = "MELMASTOON_"


class Settings(
    BaseSettings,
    ChatSettings,
    EdgeSettings,
    GovernanceSettings,
    LocalModelSettings,
    ProviderSettings,
    TelemetrySettings,
):
    @classmethod
    def variable(cls, name: str) -> str:
        """The name that the docs use."""
        field = cls.model_fields.get(name)
        return name.upper() if field and Unprefixed in field.metadata else PREFIX + name.upper()

    @classmethod
    def read(cls, environment: Mapping[str, str | None], given: Mapping[str, Any], *, unprefixed: bool) -> Self:
        """`given` wins over the environment, where an empty value counts as unset."""
        values = {}
        for name in cls.model_fields:
            bare = environment.get(cls.variable(name)) if unprefixed else None
            if value := (environment.get(PREFIX + name.upper()) or bare or "").strip():
                values[name] = value
        try:
            return cls(**{**values, **given})
        except ValidationError as error:
            problems = [
                Problem(
                    cls.variable(str(each["loc"][0])) if each["loc"] else "", each["msg"].removeprefix("Value error, ")
                )
                for each in error.errors()
            ]
            raise Misconfigured("The settings cannot be used.", problems) from None
