"""Hit@1 of the local upsell method, beside offering everyone the most popular extra.

    python benchmarks/upsell.py FOLDER

FOLDER holds bookings_YYYY.csv.gz from "Hotel booking demand datasets" (Antonio, de Almeida and Nunes, 2019; CC BY 4.0).
The extras are board, parking and a room other than A. Stays before 2017 are the history; those of 2017 that took an
extra are scored.
"""

import argparse
import asyncio
import csv
import gzip
import json
from collections import Counter
from pathlib import Path

from melmastoon.api.area import host
from melmastoon.testing import temporary_instance
from melmastoon_core.inference.provenance import Purpose
from melmastoon_core.inference.requests import InferenceRequest

EXTRAS = {
    "board": lambda row: row["meal"] in ("HB", "FB"),
    "parking": lambda row: int(row["parking_spaces"]) > 0,
    "better room": lambda row: row["reserved_room"] != "A",
}


def count_stays(folder):
    """Past and scored stays, each counted by segment and extras taken."""
    past, scored = Counter(), Counter()
    for path in sorted(folder.glob("bookings_*.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if row["status"] == "stayed" and int(row["nights"]) > 0:
                    taken = tuple(name for name, took in EXTRAS.items() if took(row))
                    if row["arrival_date"] < "2017":
                        past[row["market_segment"], taken] += 1
                    elif taken:
                        scored[row["market_segment"], taken] += 1
    return past, scored


async def first_offers(past, segments):
    history = [{"segment": segment, "taken": list(taken), "count": count} for (segment, taken), count in past.items()]
    first = {}
    async with temporary_instance() as ai:
        for segment in segments:
            inputs = {"booking": {"segment": segment}, "offers": [{"id": name} for name in EXTRAS], "history": history}
            # As an eval, which no review holds.
            request = InferenceRequest(
                actor=host("benchmark"), capability_key="upsell.recommend", inputs=inputs, purpose=Purpose.EVAL
            )
            first[segment] = (await ai.container.run_inference()(request)).output["offers"][0]["offerId"]
    return first


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    past, scored = count_stays(parser.parse_args().folder)
    if not scored:
        parser.error("the folder has no bookings_YYYY.csv.gz with stays in 2017")
    first = asyncio.run(first_offers(past, {segment for segment, _ in scored}))
    popular = max(EXTRAS, key=lambda name: sum(count for (_, taken), count in past.items() if name in taken))

    def hit_rate(offer_for):
        hits = sum(count for (segment, taken), count in scored.items() if offer_for(segment) in taken)
        return round(hits / scored.total(), 3)

    figures = {"bookings": scored.total(), "hit_at_1": hit_rate(first.get), "most_popular": hit_rate(lambda _: popular)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
