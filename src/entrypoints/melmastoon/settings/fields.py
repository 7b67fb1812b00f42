"""What the groups of settings are made of."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr

MIN_SECRET_CHARS = 32


class Group(BaseModel):
    # Built once, as part of the whole; and an error must not print a secret.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)


class Unprefixed:
    """Marks a setting that the server also reads under its bare name, as the specification has it."""


def _long_enough(secret: SecretStr) -> SecretStr:
    if len(secret.get_secret_value()) < MIN_SECRET_CHARS:
        raise ValueError(f"must be at least {MIN_SECRET_CHARS} characters; `openssl rand -hex 32` makes one")
    return secret


Secret = Annotated[SecretStr, AfterValidator(_long_enough)]
