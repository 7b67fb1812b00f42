"""The method `local/logistic-regression`: a tenant's fitted model, which is plain numbers."""

import math
import operator
from collections.abc import Sequence

from melmastoon_core.capabilities.anomaly_detect.features import by_key, features_of, key_of
from melmastoon_core.capabilities.anomaly_detect.signs import ANOMALOUS_FROM, SIGNS, Sign, combined, risks
from melmastoon_core.catalog.rules import Job
from melmastoon_core.inference.models import AttemptFailed, Failure
from melmastoon_core.json_values import JsonObject

MODELS = "anomaly-model/"
"""What the names of the models start with in a tenant's data."""

_REASONS = 3
_PLAIN_LOGITS = 10


def model_name(kind: str) -> str:
    return MODELS + kind.lower()


def signs_unknown_to(model: JsonObject | None) -> list[Sign]:
    """A rule goes on applying until the model has learnt from its feature."""
    learnt = {key_of(each["name"]) for each in model["features"]} if model else set()
    return [sign for sign in SIGNS if key_of(sign.feature) not in learnt]


def by_model(job: Job) -> JsonObject:
    if (model := job.tenant_data) is None:
        raise AttemptFailed(Failure.NOT_APPLICABLE, "No model is fitted for this kind.")
    features = features_of(job.inputs)
    given = by_key(features)
    missing = [each["name"] for each in model["features"] if key_of(each["name"]) not in given]
    if 2 * len(missing) > len(model["features"]):
        raise AttemptFailed(Failure.NOT_APPLICABLE, "Most of the model's features are missing.")
    logit, reasons = _weighed(model, [given.get(key_of(each["name"]), each["centre"]) for each in model["features"]])
    score = _score(logit)
    if found := [each for each in risks(features, signs_unknown_to(model)) if each[0] > 0]:
        score = combined([score, *(risk for risk, _ in found)])
        reasons = [*(reason for _, reason in found), *reasons]
    if score < ANOMALOUS_FROM or not reasons:
        reasons.insert(0, f"It is closer to the {'ordinary' if score < ANOMALOUS_FROM else 'anomalous'} past events.")
    if missing:
        reasons.append(f"Not given, so taken as usual: {', '.join(missing[:5])}{', ...' * (len(missing) > 5)}.")
    return {"score": score, "reasons": reasons}


def _weighed(model: JsonObject, values: list[float]) -> tuple[float, list[str]]:
    """The logit, and the features that raise it most."""
    features = model["features"]
    # From the ordinary rows' median, compressed so that no one outlier rules.
    distances = [
        2 * math.asinh((value - f["centre"]) / f["scale"] / 2) for value, f in zip(values, features, strict=True)
    ]
    # Each tail has a weight of its own, since too little may be as telling as too much.
    pushes = [
        _dot(f["weights"], (each, max(each - 1, 0), min(each + 1, 0)))
        for each, f in zip(distances, features, strict=True)
    ]
    # The Mahalanobis distance, which notices a mix of values that ordinary rows do not have.
    rarity = math.hypot(*(_dot(f["whitening"], distances) for f in features))
    strongest = sorted(range(len(features)), key=lambda at: -pushes[at])[:_REASONS]
    reasons = [
        f"{features[at]['name']} is {values[at]:g}, {'above' if distances[at] > 0 else 'below'} the usual "
        f"{features[at]['centre']:.4g}, which raises the score."
        for at in strongest
        if pushes[at] > 0
    ]
    return model["intercept"] + sum(pushes) + model["rarityWeight"] * rarity, reasons


def _dot(weights: Sequence[float], values: Sequence[float]) -> float:
    total: float = sum(map(operator.mul, weights, values))
    return total


def _score(logit: float) -> float:
    # The plain logistic curve reaches exactly 1, which would tie the worst events.
    if abs(logit) > _PLAIN_LOGITS:
        logit = math.copysign(_PLAIN_LOGITS + math.log1p(abs(logit) - _PLAIN_LOGITS), logit)
    return 1 / (1 + math.exp(-logit))
