"""What several reads of one zone come to: the likeliest fields, and whether they may be trusted."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from melmastoon_core.capabilities.vision_id_ocr.mrz import Zone
from melmastoon_core.json_values import JsonObject

READS_NEEDED = 2
CHECKED = ("documentNumber", "birthDate", "expiryDate")
_ALWAYS_THERE = (*CHECKED, "documentType", "issuingState", "surname", "nationality", "sex")


def settled(reads: Sequence[JsonObject], today: date) -> bool:
    return agreeing(draft_from(reads, today), today) >= READS_NEEDED


def draft_from(reads: Sequence[JsonObject], today: date) -> JsonObject:
    """Each field by vote, where a read weighs more the more check digits it passes. The earlier read wins a tie."""
    mended = sorted(map(_mended, _zones_in(reads)), key=_weight, reverse=True)
    votes: dict[str, Counter[str]] = {}
    for zone in mended:
        for name, value in zone.fields(today).items():
            counter = votes.setdefault(name, Counter())
            if value is not None:
                counter[value] += _weight(zone) * (10 if zone.checks.get(name) else 1)
    fields = {name: counter.most_common(1)[0][0] if counter else None for name, counter in votes.items()}
    shown = max(mended, key=lambda zone: (zone.valid, len(zone.fields(today).items() & fields.items())))
    if shown.valid:
        fields |= {name: shown.fields(today)[name] for name in CHECKED}
    if fields["birthDate"] and fields["expiryDate"] and fields["birthDate"] > fields["expiryDate"]:
        fields["birthDate"] = None
    return {**fields, "mrz": shown.lines, "reads": list(reads)}


def agreeing(output: JsonObject, today: date) -> int:
    """How many reads pass every check digit and give exactly the output's fields. 0 if there is cause for doubt."""
    # The check digits are blind to G for 6, L for 1 and S for 8, so reads that pass them can still differ.
    passing = [(zone, mended.fields(today)) for zone in _zones_in(output["reads"]) if (mended := _mended(zone)).valid]
    if any(fields[name] != output[name] for _, fields in passing for name in CHECKED):
        return 0
    same = [zone for zone, fields in passing if zone.name_is_whole and fields.items() <= output.items()]
    # A mended read may second a number, but one read must have seen it as it stands.
    seen = any(zone.fields(today)["documentNumber"] == output["documentNumber"] for zone in same)
    if not seen or any(output[name] is None for name in _ALWAYS_THERE) or " " in output["documentNumber"]:
        return 0
    return len(same)


def _zones_in(reads: Sequence[JsonObject]) -> list[Zone]:
    return [zone for read in reads if (zone := Zone.of(read["mrz"]))]


def _mended(zone: Zone) -> Zone:
    """O for 0 is the commonest misreading, and two of them can cancel out in a check digit."""
    zeros = zone.with_zeros()
    return zeros if _weight(zeros) >= _weight(zone) else zone


def _weight(zone: Zone) -> int:
    return 1 + sum(zone.checks.values()) ** 2 * 25 // len(zone.checks) ** 2
