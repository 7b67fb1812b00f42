"""Which model a name means, what it costs, and which provider serves it."""

import functools
import re
from collections.abc import Callable, Mapping

import attrs

from melmastoon_adapters.providers.model_data import ModelData, ModelEntry, read_model_data
from melmastoon_core.access import checked_name
from melmastoon_core.errors import InvalidInput, Misconfigured, Problem
from melmastoon_core.inference.models import (
    Model,
    ModelKind,
    ModelRequest,
    Price,
    Provider,
    Reply,
    TextSink,
    Usage,
)

WHICHEVER = "default"
"""As the id of a local server's model: the one that it has loaded."""

_FREE = Price()
_NO_ENTRY = ModelEntry()
_SNAPSHOT = re.compile(r"[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{3}|latest)$")
_REMEMBERED = 1024


@attrs.frozen
class Endpoint:
    provider: Provider
    local: bool = False
    only_model: str | None = None
    """The id of what a local endpoint runs, whichever model it is asked for."""


class ModelRegistry:
    def __init__(
        self,
        endpoints: Mapping[str, Endpoint],
        preferred: str | None,
        data: ModelData | None = None,
        guard: Callable[[Provider], Provider] = lambda provider: provider,
    ) -> None:
        """`guard` wraps each provider that is not local."""
        self.endpoints = endpoints
        self.data = data or read_model_data()
        self._preferred = preferred
        self._guard = guard
        self._unknown = attrs.evolve(self.data.unpriced.price(_FREE), estimated=True)
        self._resolve = functools.lru_cache(_REMEMBERED)(self._resolved)
        self._prices = functools.lru_cache(_REMEMBERED)(self._priced)
        self._provider = functools.lru_cache(_REMEMBERED)(self._wrapped)
        self._check_names()

    def resolve(self, name: str) -> Model | None:
        return self._resolve(name)

    def kind_of(self, name: str) -> ModelKind:
        entry = self.data.providers.get(self._split(name)[0])
        return entry.kind if entry else ModelKind.LANGUAGE

    def preferred(self) -> Model | None:
        return self.resolve(self._preferred) if self._preferred else None

    def stand_in(self) -> Model | None:
        for name, entry in self.data.providers.items():
            if entry.default and (endpoint := self.endpoints.get(name)):
                return self.resolve(f"{name}/{WHICHEVER if endpoint.local else entry.default}")
        return None

    def price_of(self, model: Model, served_by: str | None, usage: Usage) -> Price:
        if model.local:
            return model.price
        price, tiers = self._prices(model.provider, model.id, served_by)
        for above, dearer in tiers:
            if usage.tokens_in > above:
                price = dearer
        return price

    def provider(self, model: Model) -> Provider:
        return self._provider(model.provider, model.id)

    def available(self) -> dict[str, Model]:
        """Every alias and listed model that can be called here, by the name that a caller would use."""
        names = [*self.data.aliases, *(name for name, entry in self.data.models.items() if not entry.shutdown)]
        found = {name: self.resolve(name) for name in names}
        served = {name: m for name, m in found.items() if m and (not m.local or name in self.data.aliases)}
        return served | {model.name: model for model in (self.preferred(), self.stand_in()) if model}

    def entry(self, provider: str, model_id: str) -> ModelEntry:
        """A dated snapshot, such as `gpt-6-luna-2026-10-01`, has its model's entry unless it has its own."""
        described = self.data.providers.get(provider)
        for owner in (provider, described and described.models_of):
            for each in (model_id, _SNAPSHOT.sub("", model_id)):
                if entry := self.data.models.get(f"{owner}/{each}"):
                    return entry
        return _NO_ENTRY

    def _resolved(self, name: str) -> Model | None:
        provider, model_id = self._split(name)
        if (endpoint := self.endpoints.get(provider)) is None:
            return None
        kind = self.kind_of(name)
        if endpoint.local:
            model_id = endpoint.only_model or model_id
            # An alias for the provider's cloud model means nothing to a server of one's own.
            described = self.data.providers.get(provider)
            if name in self.data.aliases and described and model_id == described.default:
                model_id = WHICHEVER
            options = {} if described and model_id == described.default else self.entry(provider, model_id).options
            return Model(provider=provider, id=model_id, price=_FREE, kind=kind, local=True, options=options)
        entry = self.entry(provider, model_id)
        price, _ = self._prices(provider, model_id, None)
        return Model(
            provider=provider, id=model_id, price=price, kind=kind, shutdown=entry.shutdown, options=entry.options
        )

    def _wrapped(self, provider: str, model_id: str) -> Provider:
        endpoint = self.endpoints[provider]
        if endpoint.local:
            return endpoint.provider
        guarded = self._guard(endpoint.provider)
        return _FixedSampling(guarded) if self.entry(provider, model_id).fixed_sampling else guarded

    def _priced(
        self, provider: str, model_id: str, served_by: str | None
    ) -> tuple[Price, tuple[tuple[int, Price], ...]]:
        entry = self.entry(provider, model_id)
        if entry.rerouted_to:
            model_id = entry.rerouted_to.removeprefix(f"{provider}/")
            entry = self.entry(provider, model_id)
        guessed = False
        if served_by and _SNAPSHOT.sub("", served_by := served_by.removeprefix("models/")) != model_id:
            served = self.entry(provider, served_by)
            guessed = served.price == _NO_ENTRY.price
            entry = entry if guessed else served

        def priced(price: Price) -> Price:
            return attrs.evolve(price, estimated=True) if guessed else price

        tiers = sorted(entry.tiers, key=lambda tier: tier.above_tokens)
        dearer = tuple((tier.above_tokens, priced(tier.price.price(self._unknown))) for tier in tiers)
        return priced(entry.price.price(self._unknown)), dearer

    def _split(self, name: str) -> tuple[str, str]:
        checked_name("model", name)  # A caller chooses it, and provenance keeps it for ever.
        provider, _, model_id = self.data.aliases.get(name, name).partition("/")
        if not model_id or not (provider in self.data.providers or provider in self.endpoints):
            raise InvalidInput.at("model", f"{name!r} is neither an alias nor provider/model-id of a known provider")
        return provider, model_id

    def _check_names(self) -> None:
        """So that a misspelt name stops the start, and not each request."""
        named = [("MELMASTOON_MODELS_FILE", name) for name in (*self.data.aliases, *self.data.models)]
        for setting, name in [*named, ("MELMASTOON_MODEL", self._preferred)] if self._preferred else named:
            try:
                self._split(name)
            except InvalidInput as error:
                known = ", ".join(dict.fromkeys([*self.data.providers, *self.endpoints]))
                problem = Problem(setting, f"{error.problems[0].message} ({known})")
                raise Misconfigured("The settings cannot be used.", [problem]) from None
        if self._preferred and self.kind_of(self._preferred) is not ModelKind.LANGUAGE:
            raise Misconfigured(f"MELMASTOON_MODEL must be a language model, and {self._preferred} is not.")


@attrs.frozen
class _FixedSampling:
    """For a model that rejects a request over any temperature but its own."""

    inner: Provider

    async def generate(self, model: Model, request: ModelRequest, on_text: TextSink | None = None) -> Reply:
        if request.sampling:
            kept = {name: value for name, value in request.sampling.items() if name not in _SAMPLING}
            request = attrs.evolve(request, sampling=kept)
        return await self.inner.generate(model, request, on_text)


_SAMPLING = frozenset({"temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty"})
