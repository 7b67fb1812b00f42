"""The cheapest row for each of several people, as a shortest path through the days.

A node is (level, state, weekends worked). A state is a shift with the length of the run so far, or a day off with the
number of days off still owed. A level is a number whose first digit is the minutes worked, and whose other digits count
capped shifts. Each such digit multiplies the nodes, so only the caps that we can afford have one; a path keeps every
other hard rule. People lie along the last axis, which lets one numpy call serve them all.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from melmastoon_adapters.solvers.shifts.arrays import Floats, Ints
from melmastoon_core.capabilities.staff_shift_optimize.rota import OFF, Person, Rota

Table = NDArray[np.float32]
_NEVER = np.float32(np.inf)


class Shape(NamedTuple):
    """The size of a person's graph. People can share a graph if they have the same `kind`."""

    counts_minutes: bool
    counts_weekends: bool
    runs: int
    rests: int
    weekends: int
    most_minutes: int
    shifts: tuple[int, ...]
    counted: tuple[int, ...] = ()
    """The capped shifts that have a digit."""
    radixes: tuple[int, ...] = ()
    """A digit's last value means that the cap is passed."""

    @classmethod
    def of(cls, rota: Rota, person: Person, affordable_nodes: float) -> Self:
        days = len(rota.dates)
        shifts = tuple(shift for shift in sorted(person.can_work) if person.max_shifts[shift])
        most = _most_days(person, days) * max((rota.shifts[shift].minutes for shift in shifts), default=0)
        counts_weekends = person.max_weekends < len(rota.weekends)
        # With no longest run, the last state stands for every longer one too.
        longest = person.max_consecutive if person.max_consecutive < days else min(person.min_consecutive, days)
        shape = cls(
            counts_minutes=person.min_minutes > 0 or person.max_minutes < most,
            counts_weekends=counts_weekends,
            runs=max(2, longest),
            rests=min(person.min_consecutive_off, days),
            weekends=person.max_weekends + 1 if counts_weekends else 1,
            most_minutes=min(most, person.max_minutes),
            shifts=shifts or (0,),
        )
        for cap, shift in sorted((person.max_shifts[shift], shift) for shift in shifts):
            # A loose cap is the dearest to count, and its price alone keeps it well enough.
            binds = cap < 0.7 * min(_most_days(person, days), person.max_minutes // rota.shifts[shift].minutes)
            if binds and shape.nodes(rota) * (cap + 2) <= affordable_nodes:
                shape = shape._replace(counted=(*shape.counted, shift), radixes=(*shape.radixes, cap + 2))
        return shape

    @property
    def kind(self) -> tuple[bool, bool, tuple[int, ...]]:
        return self.counts_minutes, self.counts_weekends, self.counted

    def joined(self, other: "Shape") -> Self:
        return self._replace(
            runs=max(self.runs, other.runs),
            rests=max(self.rests, other.rests),
            weekends=max(self.weekends, other.weekends),
            most_minutes=max(self.most_minutes, other.most_minutes),
            shifts=tuple(sorted({*self.shifts, *other.shifts})),
            radixes=tuple(map(max, self.radixes, other.radixes)),
        )

    def unit(self, rota: Rota) -> int:
        return math.gcd(*(rota.shifts[shift].minutes for shift in self.shifts))

    def axes(self, rota: Rota) -> tuple[int, int, int]:
        levels = self.most_minutes // self.unit(rota) + 1 if self.counts_minutes else 1
        return levels * math.prod(self.radixes), len(self.shifts) * self.runs + self.rests, self.weekends

    def nodes(self, rota: Rota) -> int:
        return len(rota.dates) * math.prod(self.axes(rota))


def _most_days(person: Person, days: int) -> int:
    cycles, rest = divmod(days, person.max_consecutive + person.min_consecutive_off)
    return cycles * person.max_consecutive + min(rest, person.max_consecutive)


class Graph:
    def __init__(self, rota: Rota, people: Sequence[Person], shape: Shape) -> None:
        days, runs, unit = len(rota.dates), shape.runs, shape.unit(rota)
        levels, states, weekends = self._axes = shape.axes(rota)
        self._runs = runs
        self._rested = rested = states - shape.rests
        """The first state of a day off: none is owed."""
        per_unit = math.prod(shape.radixes)
        strides = {shift: math.prod(shape.radixes[digit + 1 :]) for digit, shift in enumerate(shape.counted)}
        units = [rota.shifts[shift].minutes // unit * shape.counts_minutes for shift in shape.shifts]
        self._lengths = [
            each * per_unit + strides.get(shift, 0) for each, shift in zip(units, shape.shifts, strict=True)
        ]
        """How many levels each shift climbs."""
        self._shift_of = np.array([*np.repeat(shape.shifts, runs), *[OFF] * shape.rests])
        self._length_of = np.array([*np.repeat(self._lengths, runs), *[0] * shape.rests])
        run_of = np.array([*range(1, runs + 1)] * len(shape.shifts) + [0] * shape.rests)
        self._before = [
            frozenset(i for i, before in enumerate(shape.shifts) if shift not in rota.shifts[before].not_followed_by)
            for shift in shape.shifts
        ]
        self._unions = _unions({*self._before, frozenset(range(len(shape.shifts)))})

        self._weekend_of = np.zeros((days, states), np.intp)
        for first, *second in rota.weekends if shape.counts_weekends else ():
            self._weekend_of[first] = run_of > 0
            self._weekend_of[second] = run_of == 1
        self._weekend_states = [np.flatnonzero(day) for day in self._weekend_of]

        def limit(name: str) -> Ints:
            return np.array([getattr(person, name) for person in people])

        self._barred = _unless(
            (run_of[:, None, None] <= limit("max_consecutive"))
            & (np.arange(weekends)[:, None] <= limit("max_weekends"))
        )
        worked, *counts = np.unravel_index(np.arange(levels)[:, None], (levels // per_unit, *shape.radixes))
        allowed = (worked * unit >= limit("min_minutes")) & (worked * unit <= limit("max_minutes"))
        passed = np.zeros(levels, bool)
        for shift, radix, count in zip(shape.counted, shape.radixes, counts, strict=True):
            allowed &= count <= limit("max_shifts")[:, shift]
            passed |= count[:, 0] == radix - 1
        self._total_barred = _unless(allowed)
        # By day, state and person. A run that began on the first day may end at any length.
        from_the_start = run_of[:, None] == np.arange(1, days + 1)[:, None, None]
        self._too_short = _unless(
            (run_of[:, None] >= limit("min_consecutive")) | from_the_start | (run_of[:, None] == 0)
        )
        owed = np.minimum(limit("min_consecutive_off"), shape.rests) - 1
        self._rest_barred = _unless(np.arange(shape.rests)[:, None, None] == owed)
        endless = limit("max_consecutive") >= days
        self._loop_barred = _unless(endless) if endless.any() else None

        follows = np.zeros((len(people), states, states), bool)
        for index, before in enumerate(self._before):
            follows[:, index * runs, rested] = True
            for earlier in before:
                follows[:, index * runs + np.arange(1, runs), earlier * runs + np.arange(runs - 1)] = True
                follows[:, (index + 1) * runs - 1, (earlier + 1) * runs - 1] = endless
        follows[np.arange(len(people)), rested + owed, :rested] = True
        follows[:, np.maximum(np.arange(rested, states) - 1, rested), np.arange(rested, states)] = True
        self._follows = _unless(follows)

        # Only these levels of minutes can be reached on each day, and still lead to the least that is asked.
        rules = {(person.max_consecutive, person.min_consecutive_off): person for person in people}.values()
        most = [max(_most_days(person, count) for person in rules) * max(units) for count in range(days + 1)]
        least = -(-int(limit("min_minutes").min()) // unit)
        self._bands = [
            (max(0, least - most[days - 1 - day]) * per_unit, min(levels, (most[day + 1] + 1) * per_unit))
            for day in range(days)
        ]
        self._passed = [np.flatnonzero(passed[low:high]) for low, high in self._bands]
        in_bands = sum(max(0, high - low) for low, high in self._bands) * states * weekends * len(people)
        self.microseconds = days * (55 + 6 * len(shape.shifts)) + in_bands / 420

    def cheapest(self, costs: Floats) -> tuple[Ints, NDArray[np.bool_]]:
        """From costs by person, day and shift: each person's row, and whether one exists."""
        table = self._forward(costs)
        days, people = len(table) - 1, np.arange(len(costs))
        ends = (table[-1] + self._total_barred[:, None, None]).reshape(-1, len(people))
        best = ends.argmin(0)
        found = ends[best, people] < _NEVER
        level, state, weekends = np.unravel_index(best[found], self._axes)
        people = people[found]
        states = np.empty((days, len(people)), np.intp)
        for day in reversed(range(days)):
            states[day] = state
            level = level - self._length_of[state]
            weekends = weekends - self._weekend_of[day, state]
            before = table[day, level, :, weekends, people] + self._follows[people, state]
            np.add(before, self._too_short[day - 1].T[people], out=before, where=(state >= self._rested)[:, None])
            state = before.argmin(1)
        rows = np.full((len(costs), days), OFF)
        rows[found] = self._shift_of[states.T]
        return rows, found

    def _forward(self, costs: Floats) -> Table:
        """The least cost of each node after each day. Entry 0 is the eve of the first."""
        runs, rested = self._runs, self._rested
        entering = costs.astype(np.float32).transpose(1, 2, 0)[:, self._shift_of, None] + self._barred
        entering = np.ascontiguousarray(entering)
        table = np.full((len(entering) + 1, *self._axes, len(costs)), _NEVER)
        table[0, 0, rested, 0] = 0
        was_low, was_high = 0, 1
        for day, (low, high) in enumerate(self._bands):
            before, after = table[day, was_low:was_high], table[day + 1]
            least: dict[frozenset[int], Table] = {}
            for union, part, others in self._unions:
                blocks = [before[:, index * runs : (index + 1) * runs] for index in others]
                least[union] = least[part] if part else blocks.pop()
                for block in blocks:
                    least[union] = np.minimum(least[union], block)
            for index, (length, union) in enumerate(zip(self._lengths, self._before, strict=True)):
                working = after[was_low + length : was_high + length, index * runs : (index + 1) * runs]
                reach = len(working)
                working[:, 0] = before[:reach, rested]
                if union:
                    working[:, 1:] = least[union][:reach, :-1]
                    if self._loop_barred is not None:
                        np.minimum(working[:, -1], least[union][:reach, -1] + self._loop_barred, out=working[:, -1])
            ending = (least[self._unions[-1][0]] + self._too_short[day - 1, :runs, None]).min(1)
            resting = after[was_low:was_high, rested:]
            np.add(ending[:, None], self._rest_barred, out=resting)
            np.minimum(resting[:, 0], before[:, rested], out=resting[:, 0])
            np.minimum(resting[:, :-1], before[:, rested + 1 :], out=resting[:, :-1])
            band = after[low:high]
            if len(counted := self._weekend_states[day]):
                moved = band[:, :rested] if len(counted) == rested else band[:, :rested:runs]
                moved[:, :, 1:] = moved[:, :, :-1]
                moved[:, :, 0] = _NEVER
            band += entering[day]
            if len(self._passed[day]):
                band[self._passed[day]] = _NEVER
            after[was_low:low] = after[high : was_high + max(self._lengths)] = _NEVER
            was_low, was_high = low, high
        return table


def _unless(allowed: NDArray[np.bool_]) -> Table:
    return np.where(allowed, np.float32(0), _NEVER)


def _unions(sets: set[frozenset[int]]) -> list[tuple[frozenset[int], frozenset[int], list[int]]]:
    """Each set, smallest first, as an earlier one and the rest. Successions are mostly nested, so little is redone."""
    ordered = sorted(filter(None, sets), key=lambda each: (len(each), sorted(each)))
    parts = [max((part for part in ordered if part < union), key=len, default=frozenset()) for union in ordered]
    return [(union, part, sorted(union - part)) for union, part in zip(ordered, parts, strict=True)]
