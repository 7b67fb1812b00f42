"""Which model a name means, what it costs, and which provider serves it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

import attrs

from melmastoon_adapters.codec import from_wire
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.models import Model, ModelKind, Price, Provider, Usage

_DATA = Path(__file__).with_name("models.toml")


@attrs.frozen
class Endpoint:
    provider: Provider
    local: bool = False


class ModelRegistry:
    def __init__(self, endpoints: Mapping[str, Endpoint], preferred: str | None) -> None:
        self._endpoints = endpoints
        self._preferred = preferred
        self._data = tomllib.loads(_DATA.read_text("utf-8"))

    def resolve(self, name: str) -> Model | None:
        provider, model_id = self._split(name)
        if (endpoint := self._endpoints.get(provider)) is None:
            return None
        entry = {} if endpoint.local else self._data["models"].get(f"{provider}/{model_id}", {})
        price = {} if endpoint.local else entry.get("price") or {**self._data["unpriced"], "estimated": True}
        return Model(
            provider=provider,
            id=model_id,
            price=from_wire(price, Price),
            kind=self.kind_of(name),
            local=endpoint.local,
            options=entry.get("options", {}),
        )

    def kind_of(self, name: str) -> ModelKind:
        return ModelKind(self._data["providers"].get(self._split(name)[0], {}).get("kind", ModelKind.LANGUAGE))

    def preferred(self) -> Model | None:
        return self.resolve(self._preferred) if self._preferred else None

    def stand_in(self) -> Model | None:
        defaults = (f"{name}/{each['default']}" for name, each in self._data["providers"].items() if "default" in each)
        return next(filter(None, map(self.resolve, defaults)), None)

    def price_of(self, model: Model, served_by: str | None, usage: Usage) -> Price:
        return model.price

    def provider(self, model: Model) -> Provider:
        return self._endpoints[model.provider].provider

    def _split(self, name: str) -> tuple[str, str]:
        provider, _, model_id = self._data["aliases"].get(name, name).partition("/")
        if not model_id or not (provider in self._data["providers"] or provider in self._endpoints):
            raise InvalidInput.at("model", f"{name!r} is neither an alias nor provider/model-id of a known provider")
        return provider, model_id
