from collections.abc import Mapping
from contextlib import AsyncExitStack

from dependency_injector.providers import Object, Singleton
from pydantic import SecretStr

from melmastoon.settings import Settings
from melmastoon.wiring.base import Base
from melmastoon_adapters.privacy.masking import Masking
from melmastoon_adapters.privacy.redact import Redact
from melmastoon_adapters.providers.anthropic import Anthropic
from melmastoon_adapters.providers.deepl import DeepL
from melmastoon_adapters.providers.gemini import Gemini, Vertex
from melmastoon_adapters.providers.google_account import GoogleAccount
from melmastoon_adapters.providers.model_data import read_model_data
from melmastoon_adapters.providers.openai import OpenAi
from melmastoon_adapters.providers.registry import Endpoint, ModelRegistry
from melmastoon_adapters.providers.speech import GoogleSpeech
from melmastoon_adapters.providers.transport import Transport
from melmastoon_adapters.workers.pool import Workers


def _revealed(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None


def _endpoints(s: Settings, resources: AsyncExitStack, workers: Workers, transport: Transport) -> dict[str, Endpoint]:
    resources.push_async_callback(transport.close)
    endpoints = {}
    if s.google_credentials:
        account = GoogleAccount(transport, s.google_credentials, s.google_project)
        if s.vertex_location:
            # The aliases say `gemini`, so Vertex serves that name too unless the Gemini API is set up.
            vertex = Vertex(transport, account, s.vertex_location, s.vertex_base_url)
            endpoints["gemini"] = endpoints["vertex"] = Endpoint(vertex)
        if s.google_speech_location:
            speech = GoogleSpeech(transport, account, s.google_speech_location, s.google_speech_base_url, workers)
            endpoints["speech"] = Endpoint(speech)
    if s.gemini_api_key or s.gemini_base_url:
        endpoints["gemini"] = Endpoint(Gemini(transport, _revealed(s.gemini_api_key), s.gemini_base_url))
    if s.anthropic_api_key or s.anthropic_base_url:
        endpoints["anthropic"] = Endpoint(Anthropic(transport, _revealed(s.anthropic_api_key), s.anthropic_base_url))
    if s.openai_api_key or s.openai_base_url:
        openai = OpenAi(transport, _revealed(s.openai_api_key), s.openai_base_url, local=s.openai_local)
        endpoints["openai"] = Endpoint(openai, s.openai_local)
    if s.deepl_api_key or s.deepl_base_url:
        endpoints["deepl"] = Endpoint(DeepL(transport, _revealed(s.deepl_api_key), s.deepl_base_url))
    return endpoints


def _models(settings: Settings, configured: Mapping[str, Endpoint], own: Mapping[str, Endpoint]) -> ModelRegistry:
    endpoints, data = {**configured, **own}, read_model_data(settings.models_file)
    if settings.mask_personal_data:
        return ModelRegistry(endpoints, settings.model, data, Masking)
    return ModelRegistry(endpoints, settings.model, data)


class Providers(Base):
    own_endpoints: Object[Mapping[str, Endpoint]] = Object({})
    """A host's providers, by the name that goes before the slash."""
    transport = Singleton(Transport)
    endpoints = Singleton(_endpoints, Base.settings, Base.resources, Base.workers, transport)
    redact = Singleton(Redact)
    models = Singleton(_models, Base.settings, endpoints, own_endpoints)


async def start(c: Providers) -> None:
    c.models()  # A wrong name or file stops the start.
