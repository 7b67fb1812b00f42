import base64
import contextlib
import io
import json
import shutil
import sqlite3
import sys
from datetime import date

import pytest
from PIL import Image

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.capability_folders import BUILT_IN
from melmastoon_adapters.local.id_reader import rapid, tesseract
from melmastoon_adapters.local.id_reader.photo import open_photo
from melmastoon_adapters.local.id_reader.reader import read_photo
from melmastoon_core.capabilities.vision_id_ocr.agreement import settled
from melmastoon_core.errors import InvalidInput, MelmastoonError
from scripts.specimens import photographed, saved, zone
from tests.support.capabilities import failed_graders
from tests.support.process import cli

KEY = "vision.id_ocr"
TODAY = date(2027, 1, 1)
CASES = {
    case["id"]: case["inputs"] for case in json.loads((BUILT_IN / "vision_id_ocr/evals.json").read_text())["cases"]
}
HOLDER = {
    "nationality": "AFG",
    "surname": "AHMADI",
    "givenNames": "ZAHRA",
    "documentNumber": "P04718263",
    "birthDate": "1991-03-21",
    "expiryDate": "2034-06-30",
    "sex": "F",
}


def file_of(case):
    return base64.b64decode(CASES[case]["image"]["data"])


def inputs(data):
    return {"image": {"mimeType": "image/png", "data": base64.b64encode(data).decode()}}


def model_reply(**changes):
    holder = {**HOLDER, **changes}
    return {**holder, "mrz": zone("TD3", *holder.values()), "documentType": "passport", "issuingState": "AFG"}


PASSPORT = Image.open(io.BytesIO(file_of("passport")))
BLANK = saved(Image.new("L", (300, 200), 255), "PNG")


async def test_the_local_reader_passes_the_whole_suite(ai):
    assert await failed_graders(ai, KEY) == []


async def test_a_clear_document_is_released_even_if_expired_and_of_no_known_country(ai):
    result = await ai.complete(KEY, CASES["expired-and-of-no-country"], tenant="acme")
    assert (result.status, result.provenance.model, result.provenance.local) == ("completed", "mrz", True)
    assert (result.output["confidence"], result.output["expired"]) == (1, True)
    assert [read["reader"] for read in result.output["reads"]][:2] == ["shapes", "rapidocr/1"]


@pytest.mark.parametrize("engine", [rapid.installed, tesseract.installed], ids=["rapidocr", "tesseract"])
@pytest.mark.parametrize("angle", [8, 135, 262])
def test_either_engine_alone_reads_a_skewed_photo(engine, angle):
    if engine is tesseract.installed and not shutil.which("tesseract"):
        pytest.skip("Tesseract is not installed")
    photo = photographed(PASSPORT, angle=angle, tilt=0.06, side=1000, noise=4, shadow=0.3, seed=angle)
    draft = read_photo(open_photo(saved(photo, quality=70)), [engine()], TODAY)
    assert HOLDER.items() <= draft.items()
    assert settled(draft["reads"], TODAY)


def test_a_photo_on_which_one_reader_takes_p_for_f_still_drafts_the_p():
    photo = photographed(PASSPORT, angle=235, tilt=0.06, side=1000, noise=4, shadow=0.3, seed=235)
    draft = read_photo(open_photo(saved(photo, quality=70)), [rapid.installed()], TODAY)
    assert HOLDER.items() <= draft.items()


def test_transparent_and_16_bit_and_cmyk_scans_open_like_plain_ones():
    grey = PASSPORT.convert("L")
    ink_alone = Image.merge("LA", (Image.new("L", grey.size), grey.point(lambda value: 255 - value)))
    deep = grey.convert("I").point(lambda value: value * 257).convert("I;16")
    for data in (saved(ink_alone, "PNG"), saved(deep, "PNG"), saved(grey.convert("CMYK"), "TIFF")):
        assert abs(open_photo(data).astype(int) - open_photo(saved(grey, "PNG"))).max() <= 1


async def test_a_failed_check_digit_is_held_and_the_image_goes_with_the_decision(open_ai, tmp_path):
    ai = await open_ai(data_dir=tmp_path)
    given = CASES["altered-birth-date"]
    held = await ai.complete(KEY, given, tenant="acme")
    assert (held.status, held.output) == ("pending_review", None)
    review = await ai.reviews.get(held.review_id, tenant="acme")
    assert review.inputs == given
    assert review.draft["confidence"] < 0.5

    await ai.reviews.approve(held.review_id, output={**review.draft, "birthDate": "1991-03-21"}, tenant="acme")
    assert (await ai.complete(KEY, CASES["small-visa"], tenant="acme")).status == "completed"

    assert (await ai.result(held.request_id, tenant="acme")).output["birthDate"] == "1991-03-21"
    stored = rows_in(tmp_path)
    assert "AHMADI" in stored
    assert all(case["image"]["data"][200:260] not in stored for case in (given, CASES["small-visa"]))


def rows_in(folder):
    with contextlib.closing(sqlite3.connect(folder / "melmastoon.db")) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return repr([db.execute(f"SELECT * FROM {table}").fetchall() for table in tables])


async def test_a_photo_without_a_zone_goes_to_a_person_whose_entry_is_checked(ai):
    held = await ai.complete(KEY, inputs(BLANK), tenant="acme")
    assert (await ai.reviews.get(held.review_id, tenant="acme")).draft is None
    assert "No machine-readable zone" in held.notices[0]
    for wrong in ({"birthDate": "2091-03-21"}, {"expiryDate": "2034-02-30"}, {**model_reply(), "documentNumber": "P1"}):
        with pytest.raises(MelmastoonError, match=r"output\.(birthDate|expiryDate|documentNumber)"):
            await ai.reviews.approve(held.review_id, output={**HOLDER, **wrong}, tenant="acme")
    await ai.reviews.approve(held.review_id, output=HOLDER, tenant="acme")
    assert HOLDER.items() <= (await ai.result(held.request_id, tenant="acme")).output.items()


async def test_a_model_is_one_read_which_the_local_reader_must_bear_out(open_ai):
    gemini = ScriptedProvider(model_reply(), model_reply(documentNumber="P04718264"))
    ai = await open_ai(providers={"gemini": gemini})

    agreed = await ai.complete(KEY, CASES["passport"], tenant="acme")
    assert (agreed.status, agreed.provenance.provider) == ("completed", "gemini")
    assert [attempt.provider for attempt in agreed.provenance.attempts] == ["gemini", "local"]
    assert gemini.requests[0].messages[-1].media[0].data == CASES["passport"]["image"]["data"]
    # Its second answer has check digits that fit, and a number that is not in the image.
    assert (await ai.complete(KEY, CASES["passport"], tenant="acme")).status == "pending_review"


async def test_a_model_cannot_claim_agreement_or_confidence(open_ai):
    reply = model_reply()
    claims = {"confidence": 1, "agreeingReads": 2, "reads": [{"reader": name, "mrz": reply["mrz"]} for name in "ab"]}
    ai = await open_ai(providers={"gemini": ScriptedProvider({**reply, **claims})})
    held = await ai.complete(KEY, inputs(BLANK), tenant="acme")
    draft = (await ai.reviews.get(held.review_id, tenant="acme")).draft
    assert (draft["surname"], draft["agreeingReads"], draft["confidence"]) == ("AHMADI", 0, 0.5)


async def test_a_bad_file_is_refused_with_its_cause(ai):
    causes = {
        b"": "is empty",
        b"%PDF-1.7 not a picture": "none of these formats",
        file_of("passport")[:900]: "corrupt or cut short",
        saved(Image.new("1", (9000, 9000)), "PNG"): "more than 64 megapixels",
        BLANK + bytes(18_000_000): "larger than 18 MB",
    }
    for data, cause in causes.items():
        with pytest.raises(InvalidInput, match=cause):
            await ai.complete(KEY, inputs(data), tenant="acme")
    with pytest.raises(InvalidInput, match="base64"):
        await ai.complete(KEY, {"image": {"mimeType": "image/png", "data": "data:image/png;base64,AA"}}, tenant="acme")
    assert await ai.reviews.list(tenant="acme") == []


async def test_a_missing_extra_is_named(ai, tmp_path, monkeypatch):
    (tmp_path / "cv2.py").write_text("raise ModuleNotFoundError(name='cv2')")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    result = await ai.complete(KEY, CASES["passport"], tenant="acme")
    assert result.status == "pending_review"
    assert 'pip install ".[ocr]"' in result.notices[0]


def test_a_batch_goes_on_after_a_bad_file(tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for name, data in {"a.png": b"", "b.PNG": file_of("passport"), "c.png": BLANK, "notes.txt": b"x"}.items():
        (folder / name).write_bytes(data)
    done = cli(tmp_path, "read-id", "scans", "absent.jpg", check=False)
    assert done.returncode == 1
    assert "Number       P04718263" in done.stdout
    for message in ("a.png: The file is empty.", "c.png: held for review", "absent.jpg: The file cannot be read"):
        assert message in done.stderr
