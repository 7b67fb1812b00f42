from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import BeforeValidator, Field, SecretStr, model_validator

from melmastoon.settings.fields import Group, Secret, Unprefixed


class BaseSettings(Group):
    app_host: Annotated[str, Unprefixed] = Field("127.0.0.1", description="The address that the server listens on.")
    app_port: Annotated[int, Unprefixed] = Field(3000, ge=0, le=65535, description="Its port.")
    public_url: str | None = Field(
        None, pattern=r"^https?://[^/\s]+/?$", description="Where browsers reach the server, for the console's links."
    )
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = Field(
        "info", description="The least that the server logs."
    )
    data_dir: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("melmastoon"),
        description="Holds the SQLite file and the generated secret. By default, the user's data folder.",
    )
    database_url: Annotated[SecretStr | None, Unprefixed] = Field(None, description="PostgreSQL, in place of SQLite.")
    database_schema: str = Field(
        "melmastoon", pattern=r"^[a-z_][a-z0-9_]{0,62}$", description="The PostgreSQL schema that holds our tables."
    )
    database_pool_size: Annotated[int, Unprefixed] = Field(10, ge=2, description="Connections to PostgreSQL.")
    secret_key: Secret | None = Field(
        None, description="Keys the provenance digests and console sessions. Generated with SQLite, else required."
    )
    jwt_staff_secret: Annotated[Secret | None, Unprefixed] = Field(
        None, description="Verifies staff tokens. By default, derived from the secret key."
    )
    jwt_customer_access_secret: Annotated[Secret | None, Unprefixed] = Field(
        None, description="Verifies customer tokens. By default, derived from the secret key."
    )
    jwt_customer_claim: str = Field("sub", description="The claim that holds the customer's id.")
    requests_per_minute: int = Field(6000, gt=0, description="AI requests that one tenant may make.")
    capability_folders: Annotated[
        tuple[Path, ...], BeforeValidator(lambda paths: paths.split(",") if isinstance(paths, str) else paths)
    ] = Field((), description="Folders of your own capabilities, separated by commas.")

    def local_url(self, port: int) -> str:
        host = "127.0.0.1" if self.app_host in ("0.0.0.0", "::") else self.app_host
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    @model_validator(mode="after")
    def _check_secrets(self) -> Self:
        if self.database_url and not self.secret_key:
            raise ValueError("With PostgreSQL, set MELMASTOON_SECRET_KEY: every instance needs the same one")
        if self.jwt_staff_secret and self.jwt_staff_secret == self.jwt_customer_access_secret:
            raise ValueError("JWT_STAFF_SECRET must differ from JWT_CUSTOMER_ACCESS_SECRET")
        return self
