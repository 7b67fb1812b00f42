"""The method `local/deterministic`. Each sign of demand moves BAR by a share that never falls as the sign rises."""

import math
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from statistics import median

from melmastoon_core.capabilities.pricing_suggest.rate import Rate
from melmastoon_core.json_values import JsonObject
from melmastoon_core.money import amount_of

_PER_OCCUPANCY = 0.3
_NEARLY_FULL = 0.85
_PER_DOUBLED_PACE = 0.06
_TOWARD_COMPETITORS = 0.35
_MAX_COMPETITOR_GAP = 0.3
_EVENT_SHARES = {"low": 0.03, "medium": 0.08, "high": 0.15}
_MAX_EVENTS_SHARE = 0.3


def suggest(inputs: JsonObject, rate: Rate) -> JsonObject:
    moves = list(_moves(inputs, rate))
    step = amount_of(inputs.get("step", 0)) or rate.currency.unit
    change = rate.bar * Decimal(f"{sum(share for share, _ in moves):.6f}")
    wanted = rate.bar + (change / step).to_integral_value(ROUND_HALF_UP) * step
    price = min(max(wanted, rate.floor), rate.ceiling)
    reasons = [f"{why}: {share:+.1%}." for share, why in sorted(moves, key=lambda move: -abs(move[0]))]
    if price != wanted:
        limit = "Raised to the floor" if price > wanted else "Held at the ceiling"
        reasons.append(f"{limit} of {rate.currency.written(price)}.")
    return {
        "price": rate.currency.written(price),
        "reasons": reasons or ["No sign of demand was given, so BAR stands."],
    }


def _moves(inputs: JsonObject, rate: Rate) -> Iterator[tuple[float, str]]:
    if "occupancy" in inputs:
        yield from _occupancy_moves(inputs["occupancy"], inputs.get("usualOccupancy"), inputs.get("leadDays"))
    if "pace" in inputs:
        pace = inputs["pace"]
        yield _PER_DOUBLED_PACE * math.log2(min(max(pace, 0.5), 3)), f"The booking pace is {pace:.0%} of the usual"
    if rates := inputs.get("competitorRates"):
        middle = median(map(amount_of, rates))
        gap = min(max(float(middle / rate.bar) - 1, -_MAX_COMPETITOR_GAP), _MAX_COMPETITOR_GAP)
        yield _TOWARD_COMPETITORS * gap, f"The median competitor charges {rate.currency.written(middle)}"
    if events := inputs.get("events"):
        share = min(sum(_EVENT_SHARES[event.get("impact", "medium")] for event in events), _MAX_EVENTS_SHARE)
        yield share, f"In town: {', '.join(event['name'] for event in events[:4])}"


def _occupancy_moves(occupancy: float, usual: float | None, lead: int | None) -> Iterator[tuple[float, str]]:
    if usual is None:
        # A typical booking curve: 70% on the day, 43% a month ahead, and 15% far out.
        usual = 0.15 + 0.55 * math.exp(-(lead or 0) / 45)
    gap = occupancy - usual
    # Empty rooms are less urgent while there is time to sell them.
    urgency = 1 if gap > 0 else 1 / (1 + (lead or 0) / 30)
    when = f" {lead:.0f} days ahead" if lead else ""
    yield _PER_OCCUPANCY * gap * urgency, f"Occupancy is {occupancy:.0%}{when}, against a usual {usual:.0%}"
    if occupancy > _NEARLY_FULL:
        yield min(occupancy, 1) - _NEARLY_FULL, "Few rooms are left"
