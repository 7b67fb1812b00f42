"""Aliases, prices and shutdown dates: the file that we ship, with a deployment's own laid over it."""

import tomllib
from datetime import date
from pathlib import Path
from typing import Any

import attrs

from melmastoon_adapters.codec import from_wire
from melmastoon_core.errors import InvalidInput, Misconfigured
from melmastoon_core.inference.models import ModelKind, Price
from melmastoon_core.json_values import JsonObject

_SHIPPED = Path(__file__).with_name("models.toml")
_rate = attrs.validators.optional(attrs.validators.ge(0))


@attrs.frozen(kw_only=True)
class Rates:
    input: float | None = attrs.field(default=None, validator=_rate)
    cache_read: float | None = attrs.field(default=None, validator=_rate)
    cache_write: float | None = attrs.field(default=None, validator=_rate)
    cache_write_1h: float | None = attrs.field(default=None, validator=_rate)
    output: float | None = attrs.field(default=None, validator=_rate)
    characters: float | None = attrs.field(default=None, validator=_rate)
    audio_minute: float | None = attrs.field(default=None, validator=_rate)

    def price(self, unknown: Price) -> Price:
        """A rate that is left out is never zero: cached tokens cost what input does, and the rest as `unknown`."""
        given = {name: rate for name, rate in attrs.asdict(self, recurse=False).items() if rate is not None}
        cached = dict.fromkeys(("cache_read", "cache_write", "cache_write_1h"), self.input) if "input" in given else {}
        half_known = (self.input is None) != (self.output is None)
        return attrs.evolve(unknown, **(cached | given), estimated=half_known or not given)


@attrs.frozen(kw_only=True)
class Tier:
    above_tokens: int
    price: Rates


@attrs.frozen(kw_only=True)
class ModelEntry:
    price: Rates = Rates()
    tiers: tuple[Tier, ...] = ()
    shutdown: date | None = None
    rerouted_to: str | None = None
    fixed_sampling: bool = False
    options: JsonObject = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class ProviderEntry:
    default: str | None = None
    kind: ModelKind = ModelKind.LANGUAGE
    models_of: str | None = None


@attrs.frozen(kw_only=True)
class ModelData:
    aliases: dict[str, str]
    providers: dict[str, ProviderEntry]
    unpriced: Rates
    models: dict[str, ModelEntry]


def read_model_data(own_file: Path | None = None) -> ModelData:
    data = tomllib.loads(_SHIPPED.read_text("utf-8"))
    try:
        if own_file is not None:
            data = _overlaid(data, tomllib.loads(own_file.expanduser().read_text("utf-8-sig")))
        return from_wire(_dates_as_text(data), ModelData)
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise Misconfigured(f"MELMASTOON_MODELS_FILE cannot be read: {error}") from None
    except InvalidInput as error:
        raise Misconfigured("MELMASTOON_MODELS_FILE cannot be used.", error.problems) from None


def _overlaid(base: Any, own: Any, depth: int = 0) -> Any:
    """Down to a model's fields, each of which is replaced whole."""
    if depth == 3 or not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {key: _overlaid(base.get(key), value, depth + 1) for key, value in own.items()}


def _dates_as_text(value: Any) -> Any:
    """TOML has dates of its own, and people also write them in quotes."""
    if isinstance(value, dict):
        return {key: _dates_as_text(member) for key, member in value.items()}
    return value.isoformat() if isinstance(value, date) else value
