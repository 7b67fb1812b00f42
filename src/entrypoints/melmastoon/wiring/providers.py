from collections.abc import Mapping

from dependency_injector.providers import Object, Singleton

from melmastoon.settings import Settings
from melmastoon.wiring.base import Base
from melmastoon_adapters.providers.registry import Endpoint, ModelRegistry


def _models(settings: Settings, own: Mapping[str, Endpoint]) -> ModelRegistry:
    return ModelRegistry(own, settings.model)


class Providers(Base):
    own_endpoints: Object[Mapping[str, Endpoint]] = Object({})
    """A host's providers, by the name that goes before the slash."""
    models = Singleton(_models, Base.settings, own_endpoints)
