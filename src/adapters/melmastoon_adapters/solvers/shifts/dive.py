"""New rows for some people, the others' being given: generate columns, settle the clearest person, and repeat."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from melmastoon_adapters.solvers.effort import Effort
from melmastoon_adapters.solvers.shifts.arrays import Costs, Floats, Ints
from melmastoon_adapters.solvers.shifts.master import Master, Mix
from melmastoon_adapters.solvers.shifts.rows import Rows

Column = tuple[int, Ints]

_TOLERANCE = 1e-4
_SMOOTHING = 0.5
_ROUNDS_PER_STEP = 2
_SHARE_BEFORE_SETTLING = 0.45


@attrs.frozen
class Prices:
    """`bound` is the least total that these prices prove for any roster that keeps the settled rows."""

    slots: Floats
    caps: Floats
    bound: float


class Dive:
    def __init__(
        self, costs: Costs, rows: Rows, effort: Effort, roster: Ints, people: Sequence[int], known: Iterable[Column]
    ) -> None:
        self._costs, self._rows, self._effort = costs, rows, effort
        self.roster = roster.copy()
        self._open = list(people)
        self._restart([*((person, roster[person]) for person in people), *known])
        self.bound = -np.inf
        """What was proved before anyone was settled."""
        self.promising: list[Column] = []
        """The columns that looked best at that point."""
        self.hurried = False
        self._rounds_took = 0.0

    def run(self, until: float, to_beat: float) -> bool:
        """Whether `roster` is a new one. It gives up once a total below `to_beat` is out of reach."""
        effort = self._effort
        first = True
        while self._open:
            left = until - effort.used
            share = _SHARE_BEFORE_SETTLING if first else min(1, 3 / len(self._open))
            started = effort.used
            mix, prices = self._generate(started + left * share, to_beat)
            if mix is None:
                return False
            if first:
                self.bound, self.promising = prices.bound, self._best_columns(mix)
            if prices.bound > to_beat:
                return False
            steps = (until - effort.used) / (self._rounds_took * _ROUNDS_PER_STEP)
            self._settle(mix, int(np.ceil(len(self._open) / max(1, steps))))
            first = False
        return True

    def _restart(self, columns: Iterable[Column]) -> None:
        costs = self._costs
        settled = np.setdiff1d(np.arange(len(self.roster)), self._open)
        self._required = costs.required - costs.staffed(self.roster[settled])
        self._settled_cost = costs.own[settled[:, None], costs.days, self.roster[settled]].sum()
        self._effort.count(200)
        self._master = Master(costs, self._open, self._required, self._effort)
        still_open = set(self._open)
        for person, row in columns:
            if person in still_open:
                self._master.add(person, row)

    def _generate(self, until: float, to_beat: float) -> tuple[Mix | None, Prices]:
        costs, people = self._costs, self._open
        best = Prices(costs.over, costs.caps * 0.0, -np.inf)
        smoothing = 0.0
        mix = self._master.solve()
        while mix is not None:
            started = self._effort.used
            # Prices swing wildly from one round to the next. Leaning to the best so far saves rounds.
            slots = smoothing * best.slots + (1 - smoothing) * mix.slot_prices
            caps = smoothing * best.caps + (1 - smoothing) * mix.cap_prices
            priced = costs.own[people] - slots - caps[people, None]
            found = self._rows.uncapped(people, priced)
            self._effort.count(200)
            rows = np.array([found[person] for person in people])
            bound = priced[np.arange(len(people))[:, None], costs.days, rows].sum() + self._settled_cost
            bound += (slots * self._required).sum() + (caps * costs.caps).sum()
            if bound > best.bound:
                best = Prices(slots, caps, bound)
            if best.bound > to_beat or mix.cost + self._settled_cost - best.bound < costs.step / 2:
                break
            gains = self._reduced_costs(mix, np.array(people), rows) < -_TOLERANCE
            added = [self._master.add(people[index], rows[index]) for index in np.flatnonzero(gains)]
            if any(added):
                mix = self._master.solve()
            elif not smoothing:
                break
            smoothing = _SMOOTHING if any(added) else 0
            self._rounds_took = self._effort.used - started
            if self._effort.used >= until:
                self.hurried = True
                break
        self._rounds_took = self._rounds_took or 1e-9
        return mix, best

    def _reduced_costs(self, mix: Mix, people: Ints, rows: Ints) -> Floats:
        days, each = self._costs.days, people[:, None]
        priced = self._costs.own[each, days, rows] - mix.slot_prices[days, rows] - mix.cap_prices[each, rows]
        reduced: Floats = priced.sum(1) - mix.person_prices[people]
        return reduced

    def _best_columns(self, mix: Mix) -> list[Column]:
        columns = self._master.columns
        people, rows = map(np.array, zip(*columns, strict=True))
        order = np.argsort(self._reduced_costs(mix, people, rows) - mix.shares, kind="stable")
        return [columns[index] for index in order[: 3 * len(self._open) + 2 * int((mix.shares > 0).sum())]]

    def _settle(self, mix: Mix, at_least: int) -> None:
        costs, columns = self._costs, self._master.columns
        used = [index for index in np.argsort(-mix.shares, kind="stable") if mix.shares[index] > _TOLERANCE]
        valid = [index for index in used if not len(costs.over_cap(*columns[index]))]
        chosen: dict[int, Ints] = {}
        fractional = 0
        for index in valid:
            person, row = columns[index]
            if fractional < at_least and person not in chosen:
                chosen[person] = row
                fractional += mix.shares[index] < 1 - _TOLERANCE
        for person, row in (columns[index] for index in used):
            if len(chosen) < at_least and person not in chosen:
                capped = self._rows.valid(person, costs.own[person] - mix.slot_prices - mix.cap_prices[person], row)
                chosen[person] = self.roster[person] if capped is None else capped
        # A small programme solves faster from scratch than a large one with most of its columns barred.
        kept = self._best_columns(mix)
        for person, row in chosen.items():
            self.roster[person] = row
        self._open = [person for person in self._open if person not in chosen]
        if self._open:
            self._restart([*((person, self.roster[person]) for person in self._open), *kept])
