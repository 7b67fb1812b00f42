"""A rota's costs as arrays. The last entry of a shift axis is the day off, so that OFF indexes it."""

import numpy as np
from numpy.typing import NDArray

from melmastoon_core.capabilities.staff_shift_optimize.rota import OFF, Rota

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

# A shift that no cover asks for is free. This keeps people from being called in for it without a reason.
_UNASKED = 1e-3


class Costs:
    def __init__(self, rota: Rota) -> None:
        self.days = np.arange(len(rota.dates))
        shape = (len(rota.dates), len(rota.shifts) + 1)
        self.required, self.under, self.over = np.zeros(shape), np.zeros(shape), np.full(shape, _UNASKED)
        self.over[:, OFF] = 0
        for cover in rota.cover:
            slot = cover.day, cover.shift
            self.required[slot], self.under[slot], self.over[slot] = (
                cover.required,
                cover.under_weight,
                cover.over_weight,
            )
        self.own = np.zeros((len(rota.staff), *shape))
        """By person, day and shift: the wishes that it leaves unmet, or infinity where it is forbidden."""
        for wish in rota.wishes:
            if wish.want:
                self.own[wish.person, wish.day] += wish.weight
            self.own[wish.person, wish.day, wish.shift] += -wish.weight if wish.want else wish.weight
        self.caps = np.array([(*person.max_shifts, len(rota.dates)) for person in rota.staff])
        for own, caps, person in zip(self.own, self.caps, rota.staff, strict=True):
            own[list(person.days_off), :OFF] = np.inf
            own[:, [shift for shift in range(len(rota.shifts)) if shift not in person.can_work or not caps[shift]]] = (
                np.inf
            )
        weights = np.concatenate([self.under.ravel(), self.over[self.over != _UNASKED], self.own[self.own < np.inf]])
        self.step = 0.99 if (weights == weights.round()).all() else 1e-4
        """A roster that is better at all is better by at least this."""

    def staffed(self, rows: Ints) -> Floats:
        counts = np.zeros_like(self.required)
        np.add.at(counts, (self.days, rows), 1)
        return counts

    def of_one_more(self, staffed: Floats) -> Floats:
        return np.where(staffed < self.required, -self.under, self.over)

    def total(self, rows: Ints) -> float:
        short = self.required - self.staffed(rows)
        own = self.own[np.arange(len(rows))[:, None], self.days, rows]
        return float(np.maximum(short * self.under, -short * self.over).sum() + own.sum())

    def over_cap(self, person: int, row: Ints) -> Ints:
        """The shifts that the row holds too often."""
        caps = self.caps[person]
        return np.flatnonzero(np.bincount(row % len(caps), minlength=len(caps)) > caps)
