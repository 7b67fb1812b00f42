"""Each capability's example, made ten times larger in the way that real inputs grow."""

import base64
import io
import math
import random
import wave
from datetime import date, timedelta

TIMES = 10


def _copies(rows, *fields):
    return [{**row, **{field: f"{row[field]}-{n}" for field in fields}} for n in range(TIMES) for row in rows]


def _forecast(inputs):
    noise, first = random.Random(1), date(2025, 1, 1)
    days = range(len(inputs["history"]) * TIMES)
    rooms = (28 + 9 * math.sin(n / 58) + 6 * (n % 7 > 4) + noise.gauss(0, 2) for n in days)
    history = [{"date": str(first + timedelta(n)), "value": round(each)} for n, each in enumerate(rooms)]
    return {**inputs, "history": history, "horizonDays": inputs["horizonDays"] * TIMES}


def _routes(inputs):
    rooms = (f"{1 + n // 30}{1 + n % 30:02}" for n in range(10_000))
    tasks = [{**task, "location": next(rooms)} for task in _copies(inputs["tasks"], "id")]
    return {**inputs, "staff": _copies(inputs["staff"], "id"), "tasks": tasks}


def _shifts(inputs):
    cover = [{**each, "required": each["required"] * TIMES} for each in inputs["cover"]]
    staff, requests = _copies(inputs["staff"], "id"), _copies(inputs["requests"], "staffId")
    return {**inputs, "staff": staff, "cover": cover, "requests": requests}


def _photo(inputs):
    from PIL import Image

    image, saved = Image.open(io.BytesIO(base64.b64decode(inputs["image"]["data"]))).convert("RGB"), io.BytesIO()
    image.resize([round(side * math.sqrt(TIMES)) for side in image.size]).save(saved, "JPEG")
    return {"image": {"mimeType": "image/jpeg", "data": base64.b64encode(saved.getvalue()).decode()}}


def _recording(inputs):
    from melmastoon_adapters.local.audio import split_for_cloud

    [(_, _, data)], saved = split_for_cloud(base64.b64decode(inputs["audio"]["data"]), 60), io.BytesIO()
    with wave.open(io.BytesIO(data)) as once, wave.open(saved, "wb") as repeated:
        repeated.setparams(once.getparams())
        repeated.writeframes(once.readframes(once.getnframes()) * TIMES)
    return {**inputs, "audio": {"mimeType": "audio/wav", "data": base64.b64encode(saved.getvalue()).decode()}}


def _repeated(*fields):
    return lambda inputs: {**inputs, **{field: inputs[field] * TIMES for field in fields}}


LARGER = {
    "anomaly.detect": _repeated("recent"),
    "audio.transcribe": _recording,
    "content.description": lambda inputs: {**inputs, "notes": "A quiet room on the top floor. " * TIMES},
    "content.translate": _repeated("text"),
    "housekeeping.route_optimize": _routes,
    "internal.prompt_lint": lambda inputs: {**inputs, "system": "\n".join([inputs["system"]] * TIMES)},
    "message.draft": lambda inputs: {**inputs, "notes": "The guest arrives late, by car. " * TIMES},
    "pricing.demand_forecast": _forecast,
    "pricing.suggest": _repeated("competitorRates"),
    "review.summarize": _repeated("reviews"),
    "staff.shift_optimize": _shifts,
    "tutor.answer": lambda inputs: {**inputs, "history": [{"role": "user", "text": inputs["question"]}] * TIMES},
    "upsell.recommend": lambda inputs: {**_repeated("history")(inputs), "offers": _copies(inputs["offers"], "id")},
    "vision.id_ocr": _photo,
}
