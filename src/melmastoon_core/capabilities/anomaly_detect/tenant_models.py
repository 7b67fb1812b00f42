"""Fitting, reading and removing a tenant's anomaly models."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.capabilities.anomaly_detect.model import model_name
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, NotFound, TooLarge
from melmastoon_core.json_values import JsonObject
from melmastoon_core.tenant_data import TenantData

MAX_ROWS = 200_000
MAX_FEATURES = 200
MIN_OF_EACH_LABEL = 3

_KIND = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Fitter(Protocol):
    async def fit(self, features: list[dict[str, float]], labels: list[bool]) -> JsonObject:
        """What `by_model` reads, with `rocAuc` and `averagePrecision`. Raises InvalidInput for unusable features."""


@attrs.frozen
class LabelledRow:
    features: dict[str, float]
    anomalous: bool


@attrs.frozen(kw_only=True)
class AnomalyModel:
    """`roc_auc` and `average_precision` are cross-validated: each row was scored by a fit that had not seen it."""

    kind: str
    features: list[str]
    rows: int
    anomalous_rows: int
    roc_auc: float
    average_precision: float
    fitted_at: datetime


@attrs.frozen
class AnomalyModels:
    fitter: Fitter
    tenant_data: TenantData
    clock: Clock

    async def fit(self, actor: Actor, kind: str, rows: Sequence[LabelledRow]) -> AnomalyModel:
        """Replace the tenant's model for this kind. If the fit fails, the old one stays."""
        actor.require(Role.ADMIN)
        name = _checked_name(kind)
        if len(rows) > MAX_ROWS:
            raise TooLarge(f"A fit takes at most {MAX_ROWS:,} rows. Leave out some ordinary ones.")
        labels = [row.anomalous for row in rows]
        ordinary, anomalous = labels.count(False), labels.count(True)
        if ordinary + anomalous < len(rows):
            raise InvalidInput.at("rows", "must each have `anomalous` true or false")
        if min(ordinary, anomalous) < MIN_OF_EACH_LABEL:
            raise InvalidInput.at(
                "rows", f"has {anomalous} anomalous and {ordinary} ordinary; a fit needs {MIN_OF_EACH_LABEL} of each"
            )
        fitted = await self.fitter.fit([row.features for row in rows], labels)
        stored = {**fitted, "rows": len(rows), "anomalousRows": anomalous, "fittedAt": self.clock.now().isoformat()}
        await self.tenant_data.put(actor.tenant_id, name, stored)
        return _summary(kind, stored)

    async def get(self, actor: Actor, kind: str) -> AnomalyModel:
        actor.require(Role.CALLER)
        stored = await self.tenant_data.get(actor.tenant_id, _checked_name(kind))
        if stored is None:
            raise NotFound(f"No anomaly model is fitted for {kind!r}.")
        return _summary(kind, stored)

    async def remove(self, actor: Actor, kind: str) -> None:
        """The rules take over again."""
        actor.require(Role.ADMIN)
        await self.get(actor, kind)
        await self.tenant_data.put(actor.tenant_id, model_name(kind), None)


def _checked_name(kind: str) -> str:
    if not _KIND.fullmatch(kind):
        raise InvalidInput.at("kind", "must be 1 to 64 letters, digits, dots, dashes or underscores")
    return model_name(kind)


def _summary(kind: str, stored: JsonObject) -> AnomalyModel:
    return AnomalyModel(
        kind=kind.lower(),
        features=[feature["name"] for feature in stored["features"]],
        rows=stored["rows"],
        anomalous_rows=stored["anomalousRows"],
        roc_auc=stored["rocAuc"],
        average_precision=stored["averagePrecision"],
        fitted_at=datetime.fromisoformat(stored["fittedAt"]),
    )
