"""The method `local/popular`: the extras that the booking's segment takes most often."""

from collections import Counter

import attrs

from melmastoon_core.catalog.rules import Job
from melmastoon_core.json_values import JsonObject

DEFAULT_LIMIT = 3
# The whole hotel's rate counts as this many of the segment's bookings, so that a small segment leans on it.
_SMOOTHING_BOOKINGS = 20


def same(name: str) -> str:
    """Segments and offers are matched whatever their case and spacing."""
    return " ".join(name.casefold().split())


@attrs.define
class Tally:
    """How many past bookings could have taken each offer, and how many did."""

    offered_all: int = 0
    offered: Counter[str] = attrs.Factory(Counter)
    taken: Counter[str] = attrs.Factory(Counter)

    def add(self, taken: set[str], offered: set[str] | None, count: int) -> None:
        for offer in taken:
            self.taken[offer] += count
        if offered is None:
            self.offered_all += count
        else:
            for offer in offered | taken:
                self.offered[offer] += count

    def of(self, offer: JsonObject) -> tuple[int, int]:
        key = same(offer["id"])
        return self.taken[key], self.offered_all + self.offered[key]


@attrs.frozen
class Candidate:
    offer: JsonObject
    take_rate: float | None
    """None where the history says nothing."""
    reason: str


def eligible(inputs: JsonObject) -> list[JsonObject]:
    booking = inputs["booking"]
    booked = set(map(same, booking.get("booked", ())))
    return [
        offer
        for offer in inputs["offers"]
        if offer.get("available", True)
        and same(offer["id"]) not in booked
        and booking.get("nights", 1) >= offer.get("minNights", 1)
    ]


def candidates(inputs: JsonObject) -> list[Candidate]:
    """The eligible offers, the likeliest first. Ties keep the hotel's order."""
    segment = inputs["booking"].get("segment", "")
    hotel, peers = _tallies(inputs.get("history", []), same(segment))
    found = [_candidate(offer, segment, hotel, peers) for offer in eligible(inputs)]
    return sorted(found, key=lambda each: -(each.take_rate or 0))


def _tallies(history: list[JsonObject], segment: str) -> tuple[Tally, Tally]:
    # Thousands of bookings come down to a few dozen kinds.
    kinds: Counter[tuple[str, tuple[str, ...], tuple[str, ...] | None]] = Counter()
    for past in history:
        offered = tuple(past["offered"]) if "offered" in past else None
        kinds[past.get("segment", ""), tuple(past.get("taken", ())), offered] += int(past.get("count", 1))
    hotel, peers = Tally(), Tally()
    for (its_segment, taken, offered), count in kinds.items():
        for tally in (hotel, peers) if segment and same(its_segment) == segment else (hotel,):
            tally.add(set(map(same, taken)), None if offered is None else set(map(same, offered)), count)
    return hotel, peers


def _candidate(offer: JsonObject, segment: str, hotel: Tally, peers: Tally) -> Candidate:
    (taken, bookings), (peers_taken, peers_bookings) = hotel.of(offer), peers.of(offer)
    if not bookings:
        return Candidate(offer, None, "Available; there is no history for it yet.")
    overall = taken / bookings
    rate = (peers_taken + _SMOOTHING_BOOKINGS * overall) / (peers_bookings + _SMOOTHING_BOOKINGS)
    if not peers_bookings:
        return Candidate(offer, rate, f"Taken with {taken} of all {bookings} past bookings.")
    return Candidate(
        offer, rate, f"Taken with {peers_taken} of {peers_bookings} {segment} bookings, and {overall:.0%} of all."
    )


def most_popular(job: Job) -> JsonObject:
    best = candidates(job.inputs)[: int(job.inputs.get("limit", DEFAULT_LIMIT))]
    return {"offers": [{"offerId": each.offer["id"], "reason": each.reason} for each in best]}
