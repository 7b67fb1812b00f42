from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from melmastoon.settings.fields import Group


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that starts with http:// or https://")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("must hold no password and no query: the key has a setting of its own")
    return url.rstrip("/")


def _fits_a_header(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("must be one line of ASCII characters")
    return SecretStr(text)


BaseUrl = Annotated[str, AfterValidator(_base_url)]
Key = Annotated[SecretStr, AfterValidator(_fits_a_header)]
_LOCATION = r"^[a-z][a-z0-9-]{0,40}$"


class ProviderSettings(Group):
    model: str | None = Field(
        None, description="`provider/model-id`, tried first wherever a built-in capability uses a language model."
    )
    models_file: Path | None = Field(None, description="A TOML file of your own aliases, prices and shutdown dates.")
    mask_personal_data: bool = Field(True, description="Replace personal data before text goes to a cloud model.")

    gemini_api_key: Key | None = Field(None, description="Turns on Google's Gemini API.")
    gemini_base_url: BaseUrl | None = Field(None, description="Another origin for the Gemini API.")
    anthropic_api_key: Key | None = Field(None, description="Turns on Anthropic.")
    anthropic_base_url: BaseUrl | None = Field(None, description="Another origin for Anthropic.")
    openai_api_key: Key | None = Field(None, description="Turns on OpenAI.")
    openai_base_url: BaseUrl | None = Field(None, description="An OpenAI-compatible server; the URL ends in `/v1`.")
    openai_local: bool = Field(
        False, description="That server is your own: free, not masked, and allowed where clouds are forbidden."
    )
    deepl_api_key: Key | None = Field(None, description="Turns on DeepL.")
    deepl_base_url: BaseUrl | None = Field(None, description="Another origin for DeepL.")

    google_credentials: Path | None = Field(
        None, description="A service account's JSON key file, for Vertex and Google Speech. Needs the `google` extra."
    )
    google_project: str | None = Field(None, description="The project to use, if it is not the key file's.")
    vertex_location: str | None = Field(None, pattern=_LOCATION, description="Turns on Vertex: `global`, `eu`, ...")
    vertex_base_url: BaseUrl | None = Field(None, description="Another origin for Vertex.")
    google_speech_location: str | None = Field(
        None, pattern=_LOCATION, description="Turns on Google Speech: `europe-west4`, `us-central1`, ..."
    )
    google_speech_base_url: BaseUrl | None = Field(None, description="Another origin for Google Speech.")

    @model_validator(mode="after")
    def _check_providers(self) -> Self:
        # Otherwise unmasked text would go to OpenAI's cloud.
        if self.openai_local and urlsplit(self.openai_base_url or "").hostname in (None, "api.openai.com"):
            raise ValueError("MELMASTOON_OPENAI_LOCAL needs your own server's address in MELMASTOON_OPENAI_BASE_URL")
        if bool(self.google_credentials) != bool(self.vertex_location or self.google_speech_location):
            raise ValueError(
                "Set MELMASTOON_GOOGLE_CREDENTIALS together with MELMASTOON_VERTEX_LOCATION "
                "or MELMASTOON_GOOGLE_SPEECH_LOCATION"
            )
        return self
