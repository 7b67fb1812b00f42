from collections.abc import Mapping
from contextlib import AsyncExitStack

from dependency_injector.providers import Object, Singleton
from pydantic import SecretStr

from melmastoon.settings import Settings
from melmastoon.wiring.base import Base
from melmastoon_adapters.privacy.masking import Masking
from melmastoon_adapters.providers.model_data import read_model_data
from melmastoon_adapters.providers.registry import Endpoint, ModelRegistry


def _revealed(key: SecretStr | None) -> str | None:
    return key.get_secret_value() if key else None


def _endpoints(s: Settings, resources: AsyncExitStack) -> dict[str, Endpoint]:
    from melmastoon_adapters.providers.openai import OpenAi
    from melmastoon_adapters.providers.transport import Transport

    transport = Transport()
    resources.push_async_callback(transport.close)
    endpoints = {}
    if s.openai_api_key or s.openai_base_url:
        openai = OpenAi(transport, _revealed(s.openai_api_key), s.openai_base_url, local=s.openai_local)
        endpoints["openai"] = Endpoint(openai, s.openai_local)
    return endpoints


def _models(settings: Settings, configured: Mapping[str, Endpoint], own: Mapping[str, Endpoint]) -> ModelRegistry:
    endpoints, data = {**configured, **own}, read_model_data(settings.models_file)
    if settings.mask_personal_data:
        return ModelRegistry(endpoints, settings.model, data, Masking)
    return ModelRegistry(endpoints, settings.model, data)


class Providers(Base):
    own_endpoints: Object[Mapping[str, Endpoint]] = Object({})
    """A host's providers, by the name that goes before the slash."""
    endpoints = Singleton(_endpoints, Base.settings, Base.resources)
    models = Singleton(_models, Base.settings, endpoints, own_endpoints)


async def start(c: Providers) -> None:
    c.models()  # A wrong name or file stops the start.
