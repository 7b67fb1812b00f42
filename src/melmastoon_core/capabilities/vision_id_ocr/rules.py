from collections.abc import Iterable
from datetime import date

from melmastoon_core.capabilities.vision_id_ocr.agreement import CHECKED, READS_NEEDED, agreeing, draft_from
from melmastoon_core.capabilities.vision_id_ocr.countries import KNOWN
from melmastoon_core.capabilities.vision_id_ocr.mrz import Zone
from melmastoon_core.catalog.media import media_problems
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import InvalidInput, Problem
from melmastoon_core.json_values import JsonObject

SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WebP": rb"RIFF....WEBP",
    "TIFF": rb"II\*\0|MM\0\*",
    "BMP": rb"BM....\0\0\0\0",
    "GIF": rb"GIF8[79]a",
}


class IdDocumentRules(Rules):
    # A model knows how check digits work, and can make a misreading fit them. So its answer is one read, and no more.
    second_opinion = True

    def check_inputs(self, inputs: JsonObject) -> Iterable[Problem]:
        return media_problems(inputs, "image", SIGNATURES)

    def reconcile(self, job: Job, by_model: JsonObject, by_method: JsonObject) -> JsonObject:
        reads = [{"reader": "model", "mrz": by_model["mrz"]}, *by_method["reads"]]
        return {**by_method, **draft_from(reads, job.now.date())}

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        today = job.now.date()
        output = {"mrz": [], "documentType": None, "issuingState": None, "reads": [], **output}
        zone = Zone.of(output["mrz"])
        expiry = _day(output, "expiryDate")
        agreed = agreeing(output, today)
        passed = zone.share_passed if zone else 0
        return {
            **output,
            "format": zone and zone.layout.name,
            "expired": expiry and expiry < today,
            "unknownCountries": sorted({output["issuingState"], output["nationality"]} - KNOWN - {None}),
            "failedChecks": [name for name, passes in zone.checks.items() if not passes] if zone else [],
            "agreeingReads": agreed,
            "confidence": 1.0 if agreed >= READS_NEEDED else round(passed / 2 + agreed / 4, 2),
        }

    def check_output(self, job: Job, output: JsonObject) -> Iterable[Problem]:
        today = job.now.date()
        birth, expiry = _day(output, "birthDate"), _day(output, "expiryDate")
        if birth and birth > min(today, expiry or today):
            yield Problem("birthDate", "must not be in the future, or after expiryDate")
        if (zone := Zone.of(output["mrz"])) and zone.valid:
            in_zone = zone.fields(today)
            for name in CHECKED:
                # The zone has no century, so a person may know better there.
                start = 0 if name == "documentNumber" else 2
                if in_zone[name] and in_zone[name][start:] != (output[name] or "")[start:]:
                    yield Problem(name, "differs from mrz, whose check digits pass. Correct one, or empty mrz")

    def review_facts(self, job: Job, output: JsonObject) -> JsonObject:
        return {"confirmed": agreeing(output, job.now.date()) >= READS_NEEDED}


def _day(output: JsonObject, name: str) -> date | None:
    try:
        return date.fromisoformat(output[name]) if output[name] else None
    except ValueError:
        raise InvalidInput.at(name, "is not a day of the calendar") from None
