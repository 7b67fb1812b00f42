"""Logistic regression on how far an event lies from the ordinary rows. `by_model` computes the same terms."""

import warnings
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from melmastoon_core.capabilities.anomaly_detect.features import key_of
from melmastoon_core.capabilities.anomaly_detect.tenant_models import MAX_FEATURES
from melmastoon_core.errors import InvalidInput, TooLarge
from melmastoon_core.json_values import JsonObject, is_storable

Array = NDArray[Any]

_MAX_VALUE = 1e15
_MAX_CELLS = 6_000_000
_STRENGTHS = (0.03, 0.1, 0.3, 1.0)
_FOLDS = 5


@attrs.frozen
class _Ordinary:
    """What the ordinary rows look like: each feature's centre and spread, and how the features move together."""

    centre: Array
    scale: Array
    whitening: Array

    @classmethod
    def of(cls, values: Array, anomalous: Array) -> "_Ordinary":
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A feature may be in no such row.
            low, centre, high = np.nan_to_num(np.nanpercentile(values[~anomalous], [25, 50, 75], axis=0))
            # A flag, or a count that is mostly 0, has no spread between its quartiles.
            spread = np.where(high > low, (high - low) / 1.349, np.nan_to_num(np.nanstd(values, axis=0)))
        alone = cls(centre, np.where(spread > 1e-9, spread, 1), np.eye(len(centre)))
        covariance, _ = ledoit_wolf(alone.distances(values[~anomalous]), assume_centered=True)
        lower = np.linalg.cholesky(covariance + 0.1 * alone.whitening)
        return attrs.evolve(alone, whitening=np.linalg.inv(lower))

    def distances(self, values: Array) -> Array:
        distances: Array = 2 * np.arcsinh(np.nan_to_num((values - self.centre) / self.scale) / 2)
        return distances

    def terms(self, values: Array) -> Array:
        each = self.distances(values)
        together = np.linalg.norm(each @ self.whitening.T, axis=1, keepdims=True)
        return np.hstack([each, np.maximum(each - 1, 0), np.minimum(each + 1, 0), together])


def fit(features: list[dict[str, float]], labels: list[bool]) -> JsonObject:
    names, values = _matrix(features)
    anomalous = np.array(labels, bool)
    strength, unseen = _cross_validated(values, anomalous)
    ordinary = _Ordinary.of(values, anomalous)
    model = _regression(strength).fit(ordinary.terms(values), anomalous)
    weights = model.coef_[0, :-1].reshape(3, -1).T
    return {
        "features": [
            {
                "name": name,
                "centre": float(ordinary.centre[at]),
                "scale": float(ordinary.scale[at]),
                "weights": weights[at].tolist(),
                "whitening": ordinary.whitening[at, : at + 1].tolist(),
            }
            for at, name in enumerate(names)
        ],
        "rarityWeight": float(model.coef_[0, -1]),
        # Shifted, so that a score of 0.5 is the best cut however rare anomalies are.
        "intercept": float(model.intercept_[0] - _best_cut(unseen, anomalous)),
        "rocAuc": round(float(roc_auc_score(anomalous, unseen)), 4),
        "averagePrecision": round(float(average_precision_score(anomalous, unseen)), 4),
    }


def _matrix(features: list[dict[str, float]]) -> tuple[list[str], Array]:
    """NaN where a row lacks a feature."""
    names: dict[str, str] = {}
    for name in dict.fromkeys(name for row in features for name in row):
        if not (isinstance(name, str) and len(name) <= 100 and key_of(name) and is_storable(name)):
            raise InvalidInput.at("rows", "must name each feature with 1 to 100 characters, one a letter or digit")
        if names.setdefault(key_of(name), name) != name:
            raise InvalidInput.at("rows", f"has both {names[key_of(name)]!r} and {name!r}; use one spelling")
    if len(names) > MAX_FEATURES or len(names) * len(features) > _MAX_CELLS:
        raise TooLarge(f"A fit takes at most {MAX_FEATURES} features, and {_MAX_CELLS:,} rows times features.")
    for index, row in enumerate(features):
        for name, value in row.items():
            if not (isinstance(value, int | float) and abs(value) <= _MAX_VALUE):
                raise InvalidInput.at(f"rows.{index}.features.{name}", f"must be a number within ±{_MAX_VALUE:g}")
    values = np.array([[row.get(name, np.nan) for name in names.values()] for row in features], float)
    varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
    if not varies.any():
        raise InvalidInput.at("rows", "has no feature that differs between rows")
    return [name for name, kept in zip(names.values(), varies, strict=True) if kept], values[:, varies]


def _regression(strength: float) -> Any:
    return LogisticRegression(C=strength, max_iter=500)


def _cross_validated(values: Array, anomalous: Array) -> tuple[float, Array]:
    """The most cautious strength whose loss is within a standard error of the best, and its logits for unseen rows."""
    folds = StratifiedKFold(min(_FOLDS, anomalous.sum(), (~anomalous).sum()), shuffle=True, random_state=0)
    logits = np.zeros((len(_STRENGTHS), len(values)))
    for seen, unseen in folds.split(values, anomalous):
        terms = _Ordinary.of(values[seen], anomalous[seen]).terms(values)
        for index, strength in enumerate(_STRENGTHS):
            model = _regression(strength).fit(terms[seen], anomalous[seen])
            logits[index, unseen] = model.decision_function(terms[unseen])
    losses = np.logaddexp(0, np.where(anomalous, -1, 1) * logits)
    best = losses[losses.mean(axis=1).argmin()]
    chosen = int(np.argmax(losses.mean(axis=1) <= best.mean() + best.std() / np.sqrt(len(best))))
    return _STRENGTHS[chosen], logits[chosen]


def _best_cut(logits: Array, anomalous: Array) -> float:
    """Where F1 is highest, halfway to the next lower logit."""
    precision, recall, cuts = precision_recall_curve(anomalous, logits)
    best = int(np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1]))
    return float(cuts[best] + cuts[max(best - 1, 0)]) / 2
