"""Accuracy and CPU time of the local ID reader, on bad photos of random fictitious documents.

python -m benchmarks.id_documents [--count 60] [--engines rapidocr tesseract]

It needs Debian's fonts-ocr-b and fonts-liberation.
"""

import argparse
import json
import os
import random
import statistics
import string
import sys
from collections import Counter
from datetime import date, timedelta

from melmastoon_adapters.local.id_reader import rapid, tesseract
from melmastoon_adapters.local.id_reader.photo import open_photo
from melmastoon_adapters.local.id_reader.reader import read_photo
from melmastoon_core.capabilities.vision_id_ocr.agreement import CHECKED, settled
from melmastoon_core.inference.models import AttemptFailed
from scripts import specimens

TODAY = date(2027, 1, 1)
NAMES = "AHMADI KARIMI ZAHRA OMAR LEFEVRE JACQUES QURESHI WAZIRI NOOR SMITH BELKACEM YUSUF XAVIER GUL".split()  # noqa: SIM905
# The reader has never seen this font.
OTHER_FONT = "LiberationMono-Regular.ttf"
ENGINES = {"rapidocr": rapid.installed, "tesseract": tesseract.installed}


def random_photo(seed):
    chance = random.Random(seed)
    # The check digits cannot tell G, L and S from 6, 1 and 8.
    letters = "".join(chance.choices(string.ascii_uppercase + "GLS" * 3, k=chance.randint(0, 2)))
    digits = string.digits + ("CFGHJKLMNPRTVWXYZ" if seed % 5 == 0 else "")
    fields = {
        "nationality": chance.choice(["AFG", "FRA", "GBR", "ARE", "TJK", "IRN", "USA", "MAR"]),
        "surname": chance.choice(NAMES),
        "givenNames": " ".join(chance.sample(NAMES, chance.randint(1, 2))),
        "documentNumber": letters + "".join(chance.choices(digits, k=chance.randint(6, 7))),
        "birthDate": str(TODAY - timedelta(chance.randint(3000, 30000))),
        "expiryDate": str(TODAY + timedelta(chance.randint(-1000, 3600))),
        "sex": chance.choice("FM"),
    }
    lines = specimens.zone(chance.choice(["TD1", "TD2", "TD3", "TD3", "MRV-A", "MRV-B"]), *fields.values())
    side = chance.choice([500, 700, 1000, 1600, 2400])
    photo = specimens.photographed(
        specimens.document(lines, 32, patterned=True, font=OTHER_FONT if seed % 4 == 0 else specimens.OCR_B),
        angle=chance.uniform(0, 360),
        tilt=chance.uniform(0, 0.1),
        fill=chance.uniform(0.8 if side < 1000 else 0.45, 0.95),
        side=side,
        blur=chance.uniform(0, side / 900),
        noise=chance.uniform(0, 8),
        shadow=chance.uniform(0, 0.5),
        seed=seed,
    )
    return specimens.saved(photo, quality=chance.randint(40, 90)), fields


def measure(cases, engines):
    totals, seconds = Counter(), []
    for name, (data, fields) in cases:
        started = sum(os.times()[:4])
        try:
            draft = read_photo(open_photo(data), engines, TODAY)
        except AttemptFailed:
            draft = {}
        seconds.append(sum(os.times()[:4]) - started)
        wrong = {field for field, value in fields.items() if draft.get(field) != value}
        released = bool(draft) and settled(draft["reads"], TODAY)
        totals.update(
            fields=len(fields),
            fields_right=len(fields) - len(wrong),
            not_found=int(not draft),
            released=int(released),
            released_with_wrong_number_or_date=int(released and bool(wrong & set(CHECKED))),
            released_with_other_wrong_field=int(released and bool(wrong - set(CHECKED))),
        )
        if wrong or not released:
            print(name, "released" if released else "held", {each: fields[each] for each in wrong}, file=sys.stderr)
            for read in draft.get("reads", ()):
                print(f"  {read['reader']:12}", *read["mrz"], file=sys.stderr)
    cpu = {"cpu_s_p50": statistics.median(seconds), "cpu_s_p95": statistics.quantiles(seconds, n=20)[-1]}
    return {"photos": len(seconds), **totals, **{name: round(value, 2) for name, value in cpu.items()}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    args = parser.parse_args()
    photos = ((seed, random_photo(seed)) for seed in range(args.seed, args.seed + args.count))
    print(json.dumps(measure(photos, [engine for name in args.engines if (engine := ENGINES[name]())])))
