"""The methods that a server runs for a client. Their signatures say what travels, for both sides."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, Unpack, get_args, get_origin, get_type_hints

import attrs

from melmastoon.api.anomaly_models import AnomalyModels
from melmastoon.api.area import Area
from melmastoon.api.audit import Audit
from melmastoon.api.catalog import Catalog
from melmastoon.api.chat import Chat
from melmastoon.api.evals import Evals
from melmastoon.api.instance import Inference
from melmastoon.api.knowledge import Knowledge
from melmastoon.api.prompts import Prompts
from melmastoon.api.reviews import Reviews
from melmastoon.api.tenants import Tenants
from melmastoon.api.upkeep import Upkeep
from melmastoon.remote.files import ReceivedFiles
from melmastoon_adapters.codec import from_wire
from melmastoon_adapters.privacy.redact import Redacted
from melmastoon_core.catalog.list_capabilities import ListedCapability
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.prompt import VersionRef

# Each method here must take its actor from `Area`, never from `host`.
_WHOLE_AREAS: dict[str, type[Area]] = {
    "": Inference,
    "anomaly_models": AnomalyModels,
    "audit": Audit,
    "catalog": Catalog,
    "evals": Evals,
    "files": ReceivedFiles,
    "knowledge": Knowledge,
    "prompts": Prompts,
    "reviews": Reviews,
    "tenants": Tenants,
}
# A path means something on the caller's machine alone.
_ON_THE_CLIENT = (Knowledge.add_files, Knowledge.mirror)
_PARTS_OF_AREAS: dict[str, tuple[type[Area], list[Callable[..., Any]]]] = {
    "chat": (Chat, [Chat.register_project, Chat.send, Chat.history, Chat.state]),
    "upkeep": (Upkeep, [Upkeep.erase_customer, Upkeep.erase_tenant, Upkeep.metrics]),
}
_IMPORTED_LATE = {"Redacted": Redacted, "ListedCapability": ListedCapability}


@attrs.frozen(slots=False)
class Method:
    area_name: str
    area: type[Area]
    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return f"{self.area_name}.{self.function.__name__}".lstrip(".")

    @property
    def for_customers(self) -> bool:
        return "customer" in self.kinds and "tenant" not in self.kinds

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """Without `self`, and with each of `**options` as a parameter of its own."""
        parameters: list[inspect.Parameter] = []
        for each in list(inspect.signature(self.function).parameters.values())[1:]:
            if get_origin(hint := self._hints[each.name]) is Unpack:
                [options] = get_args(hint)
                for name, kind in get_type_hints(options).items():
                    default = each.empty if name in options.__required_keys__ else None
                    parameters.append(inspect.Parameter(name, each.KEYWORD_ONLY, default=default, annotation=kind))
            else:
                parameters.append(each.replace(annotation=list[hint] if each.kind is each.VAR_POSITIONAL else hint))  # type: ignore[valid-type]
        return inspect.Signature(parameters, return_annotation=self._hints["return"])

    @functools.cached_property
    def kinds(self) -> dict[str, Any]:
        return {name: each.annotation for name, each in self.signature.parameters.items()}

    @functools.cached_property
    def callbacks(self) -> dict[str, list[Any]]:
        """The parameters that take a function, with the types that it is called with."""
        choices = ((name, each) for name, kind in self.kinds.items() for each in (kind, *get_args(kind)))
        return {name: get_args(kind)[0] for name, kind in choices if get_origin(kind) is Callable}

    def bound(self, sent: JsonObject, callback: Callable[[str], Callable[..., None]]) -> inspect.BoundArguments:
        """The arguments that a client sent, checked against the signature."""
        parameters = self.signature.parameters
        required = [name for name, p in parameters.items() if p.default is p.empty and p.kind is not p.VAR_POSITIONAL]
        problems = [Problem(name, "is required") for name in required if name not in sent]
        arguments = self.signature.bind_partial()
        for name, value in sent.items():
            try:
                if name not in parameters:
                    raise InvalidInput.at("", "is not a parameter")
                arguments.arguments[name] = callback(name) if name in self.callbacks else _read(value, self.kinds[name])
            except InvalidInput as error:
                problems += [each.under(name) for each in error.problems]
        if problems:
            raise InvalidInput("The input is not valid.", problems[:20])
        return arguments

    @functools.cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, localns=_IMPORTED_LATE)


def _read(value: Any, kind: Any) -> Any:
    if isinstance(kind, UnionType) and kind == VersionRef:
        return value if type(value) is int else from_wire(value, str)
    if isinstance(value, str | dict) and any(get_origin(each) in (list, Sequence) for each in (kind, *get_args(kind))):
        raise InvalidInput.at("", "must be a list")
    return from_wire(value, dict[str, int] if kind == Mapping[VersionRef, int] else kind)


def _listed() -> list[Method]:
    methods = [Method(name, area, each) for name, (area, functions) in _PARTS_OF_AREAS.items() for each in functions]
    for area_name, area in _WHOLE_AREAS.items():
        public = (each for name, each in vars(area).items() if not name.startswith("_"))
        served = (each for each in public if inspect.iscoroutinefunction(each) and each not in _ON_THE_CLIENT)
        methods += [Method(area_name, area, each) for each in served]
    return methods


METHODS = {method.name: method for method in _listed()}
