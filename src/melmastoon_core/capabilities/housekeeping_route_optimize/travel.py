"""The minutes between two places: from the hotel's own matrix, or from floors and room numbers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from melmastoon_core.json_values import JsonObject

_ROOM = re.compile(r"(?P<wing>\D*)(?P<number>\d{1,6})\D*")
_FLOOR_AND_DOOR = re.compile(r"(?P<wing>\D*)(?P<floor>\d{1,3})[-./ ](?P<door>\d{1,3})\D*")
_NO_WING = re.compile(r"\b(?:room|rm|suite|no)(?![a-z])|[\W_]")


class Place(NamedTuple):
    wing: str
    floor: int
    door: int
    """How far along the corridor it is. The lift is at 0."""


@attrs.frozen
class Matrix:
    index: dict[str, int]
    rows: Sequence[Sequence[float]]

    def minutes(self, origin: str, destination: str) -> float:
        return 0 if origin == destination else self.rows[self.index[origin]][self.index[destination]]

    def table(self, names: Sequence[str]) -> list[list[float]]:
        columns = [self.index[name] for name in names]
        return [[0 if a == b else self.rows[a][b] for b in columns] for a in columns]


@attrs.frozen(kw_only=True)
class Building:
    places: dict[str, Place]
    door_minutes: float
    lift_minutes: float
    floor_minutes: float
    wing_minutes: float

    def minutes(self, origin: str, destination: str) -> float:
        return self._between(self.places[origin], self.places[destination])

    def table(self, names: Sequence[str]) -> list[list[float]]:
        places = [self.places[name] for name in names]
        return [[self._between(origin, destination) for destination in places] for origin in places]

    def _between(self, origin: Place, destination: Place) -> float:
        wing, floor, door = origin
        to_wing, to_floor, to_door = destination
        if floor == to_floor and wing == to_wing:
            return abs(door - to_door) * self.door_minutes
        walk = (door + to_door) * self.door_minutes + (self.wing_minutes if wing != to_wing else 0)
        return walk if floor == to_floor else walk + self.lift_minutes + abs(floor - to_floor) * self.floor_minutes


def travel_of(inputs: JsonObject) -> Matrix | Building:
    if given := inputs.get("travel"):
        return Matrix({name: index for index, name in enumerate(given["locations"])}, given["minutes"])
    layout = inputs.get("building", {})
    names = [*(person["base"] for person in inputs["staff"]), *(task["location"] for task in inputs["tasks"])]
    return Building(
        places={name: place_of(name, layout.get("floors", {}).get(name)) for name in names},
        door_minutes=layout.get("doorMinutes", 0.1),
        lift_minutes=layout.get("liftMinutes", 2),
        floor_minutes=layout.get("floorMinutes", 0.25),
        wing_minutes=layout.get("wingMinutes", 3),
    )


def place_of(name: str, floor: int | None = None) -> Place:
    """`B-1204` is door 4 on floor 12 of wing B. A name without a number is by the lift on the ground floor."""
    if match := _FLOOR_AND_DOOR.fullmatch(name):
        numbered, door = int(match["floor"]), int(match["door"])
    elif match := _ROOM.fullmatch(name):
        numbered, door = divmod(int(match["number"]), 100)
    else:
        return Place("", int(floor or 0), 0)
    return Place(_NO_WING.sub("", match["wing"].casefold()), numbered if floor is None else int(floor), door)
