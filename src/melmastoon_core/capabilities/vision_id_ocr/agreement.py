"""What several reads of one zone come to: the likeliest fields, and whether they may be trusted."""

from collections.abc import Sequence
from datetime import date

import attrs

from melmastoon_core.capabilities.vision_id_ocr.mrz import Zone, has_blind_spot
from melmastoon_core.json_values import JsonObject

READS_NEEDED = 2
RENDERINGS = 4
"""In how many ways an engine can draw the same lines before it reads them."""
CHECKED = ("documentNumber", "birthDate", "expiryDate")
_ALWAYS_THERE = (*CHECKED, "documentType", "issuingState", "surname", "nationality", "sex")
_COMPARED = (*_ALWAYS_THERE, "givenNames")


@attrs.frozen
class _Read:
    engine: str
    seen: JsonObject
    """The fields exactly as they were read."""
    zone: Zone
    """With O taken for 0 where that fits the check digits at least as well: two such misreadings can cancel out."""
    fields: JsonObject


def settled(reads: Sequence[JsonObject], today: date) -> bool:
    return agreeing(draft_from(reads, today), today) >= READS_NEEDED


def draft_from(reads: Sequence[JsonObject], today: date) -> JsonObject:
    """At least one of `reads` must have the shape of a zone."""
    parsed = _parsed(reads, today)
    fields = {name: _elected(parsed, name) for name in parsed[0].fields}
    shown = max(parsed, key=lambda read: (read.zone.valid, len(read.fields.items() & fields.items())))
    if shown.zone.valid:
        fields |= {name: shown.fields[name] for name in CHECKED}
    if fields["birthDate"] and fields["expiryDate"] and fields["birthDate"] > fields["expiryDate"]:
        fields["birthDate"] = None
    return {**fields, "mrz": shown.zone.lines, "reads": list(reads)}


def agreeing(output: JsonObject, today: date) -> int:
    """How many reads pass every check digit and give exactly the output's fields; at most 1 if a doubt remains."""
    parsed = _parsed(output["reads"], today)
    same = sum(read.zone.valid and read.zone.name_is_whole and read.fields.items() <= output.items() for read in parsed)
    return min(same, 1) if not same or _in_doubt(parsed, output) else same


def _in_doubt(reads: list[_Read], output: JsonObject) -> bool:
    number = output["documentNumber"]
    return (
        any(output[name] is None for name in _ALWAYS_THERE)
        or " " in number
        or not all(_borne_out(reads, name, output[name]) for name in _COMPARED)
        # The check digits are blind to G for 6, L for 1 and S for 8, so reads that pass them can still differ.
        or any(read.zone.checks["documentNumber"] and read.fields["documentNumber"] != number for read in reads)
        or any(read.zone.valid and read.fields[name] != output[name] for read in reads for name in CHECKED)
        # Taking O for 0 may second a number, but can never be the only ground for it.
        or all(read.seen["documentNumber"] != number for read in reads)
    )


def _borne_out(reads: list[_Read], name: str, value: str | None) -> bool:
    """An engine tends to repeat its mistakes. So a value needs a second engine, or else every rendering of one."""
    engines = {read.engine for read in reads if read.fields[name] == value}
    if len(engines) != 1:
        return bool(engines)
    own = [read.fields[name] for read in reads if read.engine in engines]
    if name == "documentNumber" and any(has_blind_spot(value, read.fields[name]) for read in reads):
        return False
    return own.count(value) == len(own) >= RENDERINGS


def _elected(reads: list[_Read], name: str) -> str | None:
    """A read counts more where check digits back it, and less if its engine has voted. The earlier wins a tie."""
    votes: dict[str, float] = {}
    voted = set()
    for read in reads:
        if (value := read.fields[name]) is not None:
            backed = read.zone.checks.get(name) or (name in ("surname", "givenNames") and read.zone.name_is_whole)
            weight = (read.zone.plausibility + read.zone.share_passed) * (10 if backed else 1)
            if (read.engine, value) in voted:
                weight *= 0 if name == "documentNumber" else 0.3
            voted.add((read.engine, value))
            votes[value] = votes.get(value, 0) + weight
    return max(votes, key=votes.__getitem__, default=None)


def _parsed(reads: Sequence[JsonObject], today: date) -> list[_Read]:
    parsed = []
    for read in reads:
        if seen := Zone.of(read["mrz"]):
            zone = max(seen.with_zeros(), seen, key=lambda each: each.share_passed)
            parsed.append(_Read(read["reader"].partition("/")[0], seen.fields(today), zone, zone.fields(today)))
    return parsed
