"""The method `local/mrz`: find the zone, then read it in different ways until two reads agree."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice
from typing import Protocol

import cv2
from cv2.typing import MatLike

from melmastoon_adapters.local.id_reader import rapid, shapes, tesseract
from melmastoon_adapters.local.id_reader.locate import blocks_in
from melmastoon_adapters.local.id_reader.photo import open_photo
from melmastoon_adapters.local.id_reader.strips import Strips, straighten
from melmastoon_core.capabilities.vision_id_ocr.agreement import RENDERINGS, draft_from, settled
from melmastoon_core.capabilities.vision_id_ocr.mrz import Zone
from melmastoon_core.capabilities.vision_id_ocr.rules import IdDocumentRules
from melmastoon_core.catalog.media import bytes_of
from melmastoon_core.catalog.rules import Job
from melmastoon_core.inference.models import AttemptFailed, Failure
from melmastoon_core.json_values import JsonObject

# These bound the work on a photo that is hard to read, or that shows no document.
_MAX_BLOCKS = 6
_MAX_TRIES = 8

_SURELY_A_ZONE = 0.75
_PERHAPS_A_ZONE = 0.5
_CLEARLY_REGULAR = 0.55
_HARDLY_REGULAR = 0.3


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, strips: Strips, rendering: int) -> list[str]:
        """`rendering` is below RENDERINGS."""


def read_document(job: Job) -> JsonObject:
    photo = open_photo(bytes_of(job.inputs, "image"))
    engines: list[Engine] = [engine for engine in (rapid.installed(), tesseract.installed()) if engine]
    if not engines:
        raise ModuleNotFoundError(name="rapidocr")
    return IdDocumentRules().finish(job, read_photo(photo, engines, job.now.date()))


def read_photo(photo: MatLike, engines: Sequence[Engine], today: date) -> JsonObject:
    cv2.setNumThreads(1)
    strips, by_shape = _likeliest(photo)
    reads: list[JsonObject] = [{"reader": "shapes", "mrz": by_shape}]
    # The engines take turns, since two engines share fewer mistakes than two renderings do.
    others = [(engine, each) for each in range(RENDERINGS) for engine in engines[: 1 if each > 1 else None]]
    for engine, rendering in others:
        reads.append({"reader": f"{engine.name}/{rendering + 1}", "mrz": engine.read(strips, rendering)})
        if max(_plausibility(read["mrz"]) for read in reads) < _PERHAPS_A_ZONE:
            raise _no_zone()
        if settled(reads, today):
            break
    return draft_from(reads, today)


def _likeliest(photo: MatLike) -> tuple[Strips, list[str]]:
    tried = []
    for strips in islice(_candidates(photo), _MAX_TRIES):
        tried.append((strips, lines := shapes.read(strips)))
        if _plausibility(lines) >= _SURELY_A_ZONE:
            break
    if not tried:
        raise _no_zone()
    return max(tried, key=lambda each: _plausibility(each[1]))


def _plausibility(lines: list[str]) -> float:
    zone = Zone.of(lines)
    return zone.plausibility if zone else 0


def _no_zone() -> AttemptFailed:
    return AttemptFailed(Failure.NOT_APPLICABLE, "No machine-readable zone could be read in the image.")


def _candidates(photo: MatLike) -> Iterator[Strips]:
    """Each both ways up, the likeliest first. The photo is searched at another size only if need be."""
    doubtful = []
    for blocks in blocks_in(photo):
        found = (straighten(photo, block) for block in blocks[:_MAX_BLOCKS])
        ranked = sorted(found, key=lambda strips: -strips.regularity)
        if ranked and ranked[0].regularity >= _CLEARLY_REGULAR:
            yield from ranked.pop(0).both_ways_up()
        else:
            doubtful += ranked
    for strips in sorted(doubtful, key=lambda strips: -strips.regularity):
        if strips.regularity >= _HARDLY_REGULAR:
            yield from strips.both_ways_up()
