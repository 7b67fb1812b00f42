from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon_core.capabilities.vision_id_ocr.agreement import draft_from, settled
from melmastoon_core.capabilities.vision_id_ocr.mrz import Zone

TODAY = date(2027, 1, 1)
# ICAO's own specimens, from Doc 9303.
NAME = "P<UTOERIKSSON<<ANNA<MARIA<<<<<<<<<<<<<<<<<<<"
DATA = "L898902C36UTO7408122F1204159ZE184226B<<<<<10"
SPECIMENS = {
    "TD3": ("L898902C3", [NAME, DATA]),
    "TD2": ("D23145890", ["I<UTOERIKSSON<<ANNA<MARIA<<<<<<<<<<<", "D231458907UTO7408122F1204159<<<<<<<6"]),
    "TD1": (
        "D23145890",
        ["I<UTOD231458907<<<<<<<<<<<<<<<", "7408122F1204159UTO<<<<<<<<<<<6", "ERIKSSON<<ANNA<MARIA<<<<<<<<<<"],
    ),
    "MRV-A": ("L8988901C", ["V" + NAME[1:], "L8988901C4XXX4009078F96121096ZE184226B<<<<<<"]),
    "MRV-B": ("L8988901C", ["V" + NAME[1:36], "L8988901C4XXX4009078F9612109<<<<<<<<"]),
}


def reads(**lines_by_reader):
    """A pair is both lines, and a string the second alone. `a_1` stands for the reader `a/1`."""
    return [
        {"reader": reader.replace("_", "/"), "mrz": [NAME, lines] if isinstance(lines, str) else list(lines)}
        for reader, lines in lines_by_reader.items()
    ]


@pytest.mark.parametrize("layout", SPECIMENS)
def test_each_layout_gives_its_fields(layout):
    number, lines = SPECIMENS[layout]
    zone = Zone.of(lines)
    fields = zone.fields(TODAY)
    assert (zone.layout.name, zone.valid, zone.lines) == (layout, True, lines)
    assert (fields["documentNumber"], fields["surname"], fields["givenNames"]) == (number, "ERIKSSON", "ANNA MARIA")
    dates = ("1940-09-07", "1996-12-10") if layout.startswith("MRV") else ("1974-08-12", "2012-04-15")
    assert (fields["birthDate"], fields["expiryDate"], fields["sex"]) == (*dates, "F")


def test_a_long_number_goes_on_in_the_optional_data():
    zone = Zone.of(
        ["I<UTOD23145890<7349<<<<<<<<<<<", "3407127M9507122UTO<<<<<<<<<<<2", "STEVENSON<<PETER<JOHN<<<<<<<<<"]
    )
    assert zone.valid
    assert zone.fields(TODAY)["documentNumber"] == "D23145890734"


def test_miscounted_fillers_spaces_and_look_alikes_are_put_right_by_place():
    zone = Zone.of(["p<ut0eriks5on<<anna<maria<<<", "L898902C36 UT0 74O8I22F12O4159ZE184226B<<<10"])
    assert zone.lines == [NAME, DATA]


@given(place=st.sampled_from([*range(1, 7), 8, 9, *range(13, 20), *range(21, 28), 42, 43]), step=st.integers(1, 9))
def test_any_one_wrong_digit_fails_a_check(place, step):
    wrong = DATA[:place] + str((int(DATA[place]) + step) % 10) + DATA[place + 1 :]
    assert not Zone.of([NAME, wrong]).valid
    assert not settled(reads(a=wrong, b=wrong), TODAY)


@given(st.lists(st.text("AP V<019é?", max_size=50), max_size=4))
def test_any_text_is_no_zone_or_one_of_the_right_size(lines):
    if zone := Zone.of(lines):
        assert {len(line) for line in zone.lines} == {zone.layout.width}
        assert not settled(reads(a=lines), TODAY)


def test_two_engines_that_agree_settle_it_and_one_read_does_not():
    assert settled(reads(a=DATA, b=DATA), TODAY)
    assert not settled(reads(a=DATA), TODAY)


def test_one_engine_must_agree_with_itself_in_every_rendering():
    assert not settled(reads(a_1=DATA, a_2=DATA), TODAY)
    assert settled(reads(a_1=DATA, a_2=DATA, a_3=DATA, a_4=DATA), TODAY)
    assert not settled(reads(a_1=DATA, a_2=DATA, a_3=DATA, a_4=DATA.replace("UTO", "UIO")), TODAY)


def test_a_misreading_that_the_check_digits_cannot_see_is_held():
    blind = "1" + DATA[1:]
    assert Zone.of([NAME, blind]).valid
    assert not settled(reads(a=blind, b=blind, c=DATA), TODAY)
    # Even a read that is wrong elsewhere has seen the L.
    assert not settled(reads(a_1=blind, a_2=blind, a_3=blind, a_4=blind, b="L7" + DATA[2:]), TODAY)


def test_names_must_agree_and_be_well_formed_since_they_have_no_check_digit():
    assert not settled(reads(a=DATA, b=(NAME.replace("ANNA", "ANMA"), DATA)), TODAY)
    broken = (NAME.replace("<<ANNA", "<<<NNA"), DATA)
    assert not settled(reads(a=broken, b=broken), TODAY)


def test_mending_fills_the_draft_but_releases_only_what_a_read_saw():
    misread = DATA.replace("L898902", "L8989O2")
    assert draft_from(reads(a=misread, b=misread), TODAY)["documentNumber"] == "L898902C3"
    assert not settled(reads(a=misread, b=misread), TODAY)
    assert settled(reads(a=misread, b=DATA), TODAY)


def test_two_letters_o_that_cancel_out_in_the_check_digit_are_held():
    misread = "LT0OO00004XXC8605102F1210314111111<11648<<86"
    assert Zone.of([NAME, misread]).valid
    assert not settled(reads(a=misread, b=misread), TODAY)
