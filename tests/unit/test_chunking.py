import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon_adapters.search.terms import terms
from melmastoon_core.knowledge.chunking import MAX_CHUNK_CHARS, chunks_of
from melmastoon_core.knowledge.markdown import sentences_of
from melmastoon_core.knowledge.words import language_of


def outline(text):
    return [(chunk.heading, chunk.text) for chunk in chunks_of(text)]


def test_chunks_follow_headings_of_every_style():
    text = "Rules\n=====\n\n## Pets\nDogs.\n### Fees\nTen.\n## Food\n\n**Lunch**\nNoon.\n\nDINNER:\nEight.\n"
    assert outline(text) == [
        ("Rules > Pets", "Dogs."),
        ("Rules > Pets > Fees", "Ten."),
        ("Rules > Food > Lunch", "Noon."),
        ("Rules > Food > DINNER", "Eight."),
    ]


def test_a_comment_in_code_is_no_heading_and_a_bare_heading_is_kept():
    assert outline("# A\n```sh\n# note\n\nrun\n```\n\nNO SMOKING") == [
        ("A", "```sh\n# note\n\nrun\n```"),
        ("A", "NO SMOKING"),
    ]


def test_each_part_of_a_long_table_keeps_its_header():
    rows = [f"| Room {number} | {number + 50} |" for number in range(200)]
    chunks = chunks_of("\n".join(["| Room | Rate |", "|---|---|", *rows]))
    assert len(chunks) > 1
    assert all(chunk.text.startswith("| Room | Rate |\n|---|---|\n") for chunk in chunks)
    assert [line for chunk in chunks for line in chunk.text.splitlines()[2:]] == rows


@given(st.lists(st.sampled_from(["\n", "\n\n", "# ", "```", "|", "|-|", "- ", ". ", "z" * 700, "z z " * 90, "z"])))
def test_no_text_is_lost_and_no_chunk_is_oversized(parts):
    text = "".join(parts)
    chunks = chunks_of(text)
    assert sum((chunk.heading + chunk.text).count("z") for chunk in chunks) >= text.count("z")
    assert all(len(chunk.text) <= MAX_CHUNK_CHARS * 1.6 for chunk in chunks)


def test_an_abbreviation_ends_no_sentence():
    assert sentences_of("Ask Dr. Amin from 7 a.m. to noon. It is free.") == [
        "Ask Dr. Amin from 7 a.m. to noon.",
        "It is free.",
    ]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("الافطار", "الإِفْطَار"),
        ("غرفه", "الغرفة"),
        ("پاركينگ", "پارکـینگ"),
        ("اتاق", "اتاق\u200cها"),
        ("هوټل", "هوټلونه"),
        ("۱۲۳", "123"),
        ("ﺻﺒﺤﺎﻧﻪ", "صبحانه"),
        ("dejeuner", "DÉJEUNERS"),
        ("animal", "les animaux"),
        ("wifi", "Wi-Fi"),
        ("checking in", "Check-in"),
    ],
)
def test_spellings_of_one_word_match(typed, written):
    assert terms(typed) == terms(written) != []


def test_arriving_is_not_leaving():
    assert terms("check in") != terms("check out")


def test_the_five_languages_are_told_apart():
    questions = ["Where is it?", "Où est la plage ?", "أين المسبح؟", "حوض کجا است؟", "حوض چېرته دی؟"]
    assert list(map(language_of, questions)) == ["en", "fr", "ar", "fa", "ps"]
