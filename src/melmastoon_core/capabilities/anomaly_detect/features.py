"""The numbers that describe an event: those given, and those computed from the account's recent events."""

import functools
import math
from collections.abc import Iterator
from datetime import datetime
from statistics import median

from melmastoon_core.json_values import JsonObject

_EARTH_RADIUS_KM = 6371
# Two places found from IP addresses may be this far apart and still be one.
_SAME_PLACE_KM = 100
_MIN_AMOUNTS = 3


@functools.lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """`failed_attempts` and `Failed Attempts` are one feature."""
    return "".join(filter(str.isalnum, name)).casefold()


def features_of(inputs: JsonObject) -> dict[str, float]:
    """By name. A given feature wins over a computed one."""
    given: dict[str, float] = inputs.get("features", {})
    computed = dict(_computed(inputs["event"], inputs.get("recent", []))) if "event" in inputs else {}
    known = by_key(computed | given)
    if "amount" in known and known.get("usualamount", 0) > 0:
        computed["amountToUsual"] = min(known["amount"] / known["usualamount"], 1e9)
    taken = by_key(given)
    return {name: round(value, 3) for name, value in computed.items() if key_of(name) not in taken} | given


def by_key(features: dict[str, float]) -> dict[str, float]:
    return {key_of(name): value for name, value in features.items()}


def seconds_of(event: JsonObject) -> float:
    # The format allows a leap second and lower case, which Python does not.
    at = event["at"].upper()
    return datetime.fromisoformat(f"{at[:17]}59{at[19:]}" if at[17:19] == "60" else at).timestamp()


def _computed(event: JsonObject, recent: list[JsonObject]) -> Iterator[tuple[str, float]]:
    now = seconds_of(event)
    aged = ((now - seconds_of(each), each) for each in recent)
    earlier = sorted((pair for pair in aged if pair[0] >= 0), key=lambda pair: pair[0])
    last_hour = [event, *(each for age, each in earlier if age <= 3600)]
    yield "attemptsLast10Minutes", 1 + sum(age <= 600 for age, _ in earlier)
    yield "attemptsLastHour", len(last_hour)
    yield "failuresLastHour", sum(each.get("failed", False) for each in last_hour)
    # What failed may have been someone else, so it says nothing about the account's habits.
    genuine = [(age, each) for age, each in earlier if not each.get("failed")]
    if "amount" in event:
        yield "amount", event["amount"]
        alike = [each for _, each in genuine if each.get("currency") == event.get("currency")]
        if len(amounts := [each["amount"] for each in alike if each.get("amount", 0) > 0]) >= _MIN_AMOUNTS:
            yield "usualAmount", median(amounts)
    if "latitude" in event and (placed := [pair for pair in genuine if "latitude" in pair[1]]):
        age, before = placed[0]
        distance = _kilometres(event, before)
        yield "travelKm", distance
        yield "travelSpeedKmh", max(distance - _SAME_PLACE_KM, 0) / max(age, 60) * 3600
    for field, name in (("country", "newCountry"), ("device", "newDevice")):
        if field in event and (seen := {each[field].casefold() for _, each in genuine if field in each}):
            yield name, int(event[field].casefold() not in seen)


def _kilometres(one: JsonObject, other: JsonObject) -> float:
    def on_sphere(place: JsonObject) -> tuple[float, float, float]:
        latitude, longitude = math.radians(place["latitude"]), math.radians(place["longitude"])
        return math.cos(latitude) * math.cos(longitude), math.cos(latitude) * math.sin(longitude), math.sin(latitude)

    return 2 * _EARTH_RADIUS_KM * math.asin(min(math.dist(on_sphere(one), on_sphere(other)) / 2, 1))
