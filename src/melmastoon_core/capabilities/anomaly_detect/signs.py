"""The method `local/rules`: signs of fraud that hold before a tenant has a model."""

import math
from collections.abc import Iterable

import attrs

from melmastoon_core.capabilities.anomaly_detect.features import by_key, features_of, key_of
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from melmastoon_core.json_values import JsonObject

ANOMALOUS_FROM = 0.5


@attrs.frozen
class Sign:
    """It adds no risk up to `ordinary`, is anomalous by itself from `alarming`, and goes on rising toward 1."""

    feature: str
    ordinary: float
    alarming: float
    reason: str

    def risk(self, value: float) -> float:
        excess = max(value - self.ordinary, 0) / (self.alarming - self.ordinary)
        return excess**2 / (1 + excess**2)


TRAVEL = Sign("travelSpeedKmh", 500, 1000, "Travel at {:,.0f} km/h since the last event; above 1,000 is impossible.")
SIGNS = (
    Sign("attemptsLast10Minutes", 2, 6, "High velocity: {:g} attempts in 10 minutes."),
    Sign("attemptsLastHour", 5, 15, "High velocity: {:g} attempts in an hour."),
    Sign("failuresLastHour", 1, 5, "{:g} attempts failed in an hour."),
    TRAVEL,
    Sign("amountToUsual", 2, 6, "Unusual amount: {:,.1f} times the account's usual."),
    # These are 0 or 1: common alone, but telling beside another sign.
    Sign("newCountry", 0, 1.6, "A country that is new for the account."),
    Sign("newDevice", 0, 2, "A device that is new for the account."),
)


def risks(features: dict[str, float], signs: Iterable[Sign] = SIGNS) -> list[tuple[float, str]]:
    """For each sign whose feature is known, its risk and its reason, the highest first."""
    known = by_key(features)
    found = [(sign, known[key]) for sign in signs if (key := key_of(sign.feature)) in known]
    return sorted(((sign.risk(value), sign.reason.format(value)) for sign, value in found), reverse=True)


def combined(scores: Iterable[float]) -> float:
    return 1 - math.prod(1 - score for score in scores)


def by_rules(job: Job) -> JsonObject:
    found = risks(features_of(job.inputs))
    if not found:
        # A score of 0 would pass an event that nothing has looked at.
        raise InvalidInput.at(
            "inputs.features",
            f"suit no rule, and no model fitted for {job.inputs['kind']!r}. Fit one, or give `event` and `recent`, "
            f"amount with usualAmount, or any of: {', '.join(sign.feature for sign in SIGNS)}",
        )
    reasons = [reason for risk, reason in found if risk > 0]
    return {
        "score": combined(risk for risk, _ in found),
        "reasons": reasons or ["Every sign that could be checked is ordinary."],
    }
