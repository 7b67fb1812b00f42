"""The method `local/logistic-regression`: a tenant's fitted model, which is plain numbers."""

import math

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


def terms(value: float, centre: float, scale: float) -> tuple[float, float, float]:
    """How far a value lies from the usual, compressed so that no outlier rules; then its high and its low tail."""
    distance = math.asinh((value - centre) / scale)
    return distance, max(distance - 1, 0), min(distance + 1, 0)


def signs_unknown_to(model: JsonObject | None) -> list[Sign]:
    """A rule goes on applying until the model has learnt from its feature."""
    learnt = {key_of(each["name"]) for each in model["features"]} if model else set()
    return [sign for sign in SIGNS if key_of(sign.feature) not in learnt]


def by_model(job: Job) -> JsonObject:
    if (model := job.tenant_data) is None:
        raise AttemptFailed(Failure.NOT_APPLICABLE, "No model is fitted for this kind.")
    features = features_of(job.inputs)
    given = by_key(features)
    pushes, missing = [], []
    for feature in model["features"]:
        if (value := given.get(key_of(feature["name"]))) is None:
            missing.append(feature["name"])
        else:
            parts = terms(value, feature["centre"], feature["scale"])
            pushes.append((sum(a * b for a, b in zip(parts, feature["weights"], strict=True)), value, feature))
    if len(missing) > len(pushes):
        raise AttemptFailed(Failure.NOT_APPLICABLE, "Most of the model's features are missing.")
    score = _score(model["intercept"] + sum(push for push, _, _ in pushes))
    strongest = sorted((each for each in pushes if each[0] > 0), key=lambda each: -each[0])[:_REASONS]
    reasons = [
        f"{feature['name']} is {value:g}, {'above' if value > feature['centre'] else 'below'} the usual "
        f"{feature['centre']:.4g}, which raises the score."
        for _, value, feature in strongest
    ]
    if found := [each for each in risks(features, signs_unknown_to(model)) if each[0] > 0]:
        score = combined([score, *(risk for risk, _ in found)])
        reasons = [*(reason for _, reason in found), *reasons]
    if score < ANOMALOUS_FROM or not reasons:
        reasons.insert(0, f"It is closer to the {'ordinary' if score < ANOMALOUS_FROM else 'anomalous'} past events.")
    if missing:
        reasons.append(f"Not given, so taken as usual: {', '.join(missing[:5])}{', ...' * (len(missing) > 5)}.")
    return {"score": score, "reasons": reasons}


def _score(logit: float) -> float:
    # The plain logistic curve reaches exactly 1, which would tie the worst events.
    if abs(logit) > _PLAIN_LOGITS:
        logit = math.copysign(_PLAIN_LOGITS + math.log1p(abs(logit) - _PLAIN_LOGITS), logit)
    return 1 / (1 + math.exp(-logit))
