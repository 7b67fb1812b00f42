"""A request for a roster, with its hard rules and its penalty. Days and shifts are numbered from 0."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby, pairwise
from typing import Self

import attrs

from melmastoon_core.capabilities.housekeeping_route_optimize.workday import DAY_MINUTES, minute_of
from melmastoon_core.json_values import JsonObject

OFF = -1
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DEFAULT_WEEKEND = ("Saturday", "Sunday")

Row = Sequence[int]
"""One person's shift on each day, or OFF."""


@attrs.frozen(kw_only=True)
class Shift:
    id: str
    minutes: int
    not_followed_by: frozenset[int]
    """Those that the request names, and those that would leave too little rest."""


@attrs.frozen(kw_only=True)
class Person:
    """A limit that the request leaves out is one that no roster could pass."""

    id: str
    can_work: frozenset[int]
    max_shifts: tuple[int, ...]
    min_minutes: int
    max_minutes: int
    min_consecutive: int
    max_consecutive: int
    min_consecutive_off: int
    max_weekends: int
    days_off: frozenset[int]


@attrs.frozen(kw_only=True)
class Cover:
    day: int
    shift: int
    required: int
    under_weight: float
    over_weight: float


@attrs.frozen(kw_only=True)
class Wish:
    person: int
    day: int
    shift: int
    want: bool
    weight: float


@attrs.frozen(kw_only=True)
class Rota:
    dates: tuple[str, ...]
    weekends: tuple[tuple[int, ...], ...]
    shifts: tuple[Shift, ...]
    staff: tuple[Person, ...]
    cover: tuple[Cover, ...]
    wishes: tuple[Wish, ...]

    @classmethod
    def of(cls, inputs: JsonObject) -> Self:
        """From inputs that have passed the schema and `check_inputs`."""
        dates = horizon(inputs)
        days = {each.isoformat(): day for day, each in enumerate(dates)}
        shifts = {shift["id"]: index for index, shift in enumerate(inputs["shifts"])}
        people = {person["id"]: index for index, person in enumerate(inputs["staff"])}
        weekend = inputs.get("weekend", DEFAULT_WEEKEND)
        spells = groupby(range(len(dates)), lambda day: WEEKDAYS[dates[day].weekday()] in weekend)
        return cls(
            dates=tuple(days),
            weekends=tuple(tuple(spell) for is_weekend, spell in spells if is_weekend),
            shifts=tuple(_shift(shift, inputs) for shift in inputs["shifts"]),
            staff=tuple(_person(person, days, shifts) for person in inputs["staff"]),
            cover=tuple(
                Cover(
                    day=days[cover["date"]],
                    shift=shifts[cover["shiftId"]],
                    required=int(cover["required"]),
                    under_weight=cover.get("underWeight", 100),
                    over_weight=cover.get("overWeight", 1),
                )
                for cover in inputs["cover"]
            ),
            wishes=tuple(
                Wish(
                    person=people[wish["staffId"]],
                    day=days[wish["date"]],
                    shift=shifts[wish["shiftId"]],
                    want=wish["want"],
                    weight=wish.get("weight", 1),
                )
                for wish in inputs.get("requests", ())
            ),
        )

    def minutes(self, row: Row) -> int:
        return sum(self.shifts[shift].minutes for shift in row if shift != OFF)

    def broken_rules(self, person: Person, row: Row) -> list[str]:
        """The input fields whose hard rule the row breaks."""
        worked = Counter(shift for shift in row if shift != OFF)
        minutes = self.minutes(row)
        runs = [(working, len(list(run))) for working, run in groupby(shift != OFF for shift in row)]
        inner = runs[1:-1]  # A run at either end may go on outside the roster.
        broken = {
            "notFollowedBy": any(a != OFF and b in self.shifts[a].not_followed_by for a, b in pairwise(row)),
            "daysOff": any(row[day] != OFF for day in person.days_off),
            "canWork": not worked.keys() <= person.can_work,
            "maxShifts": any(count > person.max_shifts[shift] for shift, count in worked.items()),
            "minMinutes": minutes < person.min_minutes,
            "maxMinutes": minutes > person.max_minutes,
            "minConsecutive": any(working and length < person.min_consecutive for working, length in inner),
            "maxConsecutive": any(working and length > person.max_consecutive for working, length in runs),
            "minConsecutiveOff": any(not working and length < person.min_consecutive_off for working, length in inner),
            "maxWeekends": sum(any(row[day] != OFF for day in days) for days in self.weekends) > person.max_weekends,
        }
        return [rule for rule, is_broken in broken.items() if is_broken]

    def staffing(self, rows: Sequence[Row]) -> Iterator[tuple[Cover, int]]:
        staffed = Counter(slot for row in rows for slot in enumerate(row))
        return ((cover, staffed[cover.day, cover.shift]) for cover in self.cover)

    def unmet_wishes(self, rows: Sequence[Row]) -> list[Wish]:
        return [wish for wish in self.wishes if (rows[wish.person][wish.day] == wish.shift) != wish.want]

    def penalty(self, rows: Sequence[Row]) -> float:
        for_cover = sum(
            max((cover.required - staffed) * cover.under_weight, (staffed - cover.required) * cover.over_weight)
            for cover, staffed in self.staffing(rows)
        )
        return round(for_cover + sum(wish.weight for wish in self.unmet_wishes(rows)), 9)


def horizon(inputs: JsonObject) -> list[date]:
    start = date.fromisoformat(inputs["startDate"])
    return [start + timedelta(day) for day in range(int(inputs["days"]))]


def _shift(shift: JsonObject, inputs: JsonObject) -> Shift:
    def may_not_follow(following: JsonObject) -> bool:
        if following["id"] in shift.get("notFollowedBy", ()):
            return True
        if "start" not in shift or "start" not in following:
            return False
        rest = DAY_MINUTES + minute_of(following["start"]) - minute_of(shift["start"]) - shift["minutes"]
        return bool(rest < inputs.get("minRestMinutes", 0))

    banned = frozenset(index for index, following in enumerate(inputs["shifts"]) if may_not_follow(following))
    return Shift(id=shift["id"], minutes=int(shift["minutes"]), not_followed_by=banned)


def _person(person: JsonObject, days: dict[str, int], shifts: dict[str, int]) -> Person:
    return Person(
        id=person["id"],
        can_work=frozenset(shifts[name] for name in person.get("canWork", shifts)),
        max_shifts=tuple(int(person.get("maxShifts", {}).get(name, len(days))) for name in shifts),
        min_minutes=int(person.get("minMinutes", 0)),
        max_minutes=int(person.get("maxMinutes", len(days) * DAY_MINUTES)),
        min_consecutive=max(1, int(person.get("minConsecutive", 1))),
        max_consecutive=int(person.get("maxConsecutive", len(days))),
        min_consecutive_off=max(1, int(person.get("minConsecutiveOff", 1))),
        max_weekends=int(person.get("maxWeekends", len(days))),
        days_off=frozenset(days[each] for each in person.get("daysOff", ()) if each in days),
    )
