import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.language.opinions import read
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders, folder_of

KEY = "review.summarize"
REVIEWS = {"reviews": [{"text": "The staff were kind."}, {"text": "Slow wifi."}, {"text": "Lovely staff!"}]}
STAFF = {"name": "staff", "sentiment": "positive", "quotes": ["Lovely staff"], "reviews": [2, 0, 2]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The staff could not have been more helpful.", {"staff": 1}),
        ("No problems with the wifi.", {"wifi": 1}),
        ("The wifi didn’t work.", {"wifi": -1}),
        ("There was no hot water.", {"bathroom": -1}),
        ("The room was too hot.", {"room": -1}),
        ("The bed and the shower were awful.", {"bed": -1, "bathroom": -1}),
        ("Great breakfast, rude staff", {"food": 1, "staff": -1}),
        ("The bed was not <b>very</b> <i>good</i><br>Nice view", {"bed": -1, "view": 1}),
        ("We took the lift.", {"facilities": 0}),
        ("Le wifi ne fonctionne pas.", {"wifi": -1}),
        ("Pas de bruit, lit très confortable.", {"noise": 1, "bed": 1}),
        ("الإفطار لذيذ والسرير غير مريح", {"food": 1, "bed": -1}),
        ("انترنت کار نمی‌کرد و غذا بد نبود", {"wifi": -1, "food": 1}),
        ("انټرنېټ ښه نه و او موقعیت ډېر ښه دی", {"wifi": -1, "location": 1}),
    ],
)
def test_each_theme_gets_its_own_verdict(text, expected):
    clauses = [clause for sentence in read(0, text) for clause in sentence.clauses]
    assert {theme: max(-1, min(1, each.polarity)) for each in clauses for theme in each.themes} == expected


async def test_the_local_method_passes_the_eval_suite_and_covers_praise_and_blame(ai):
    assert await failed_graders(ai, KEY) == []
    example = folder_of(ai, KEY).capability.example
    output = (await ai.complete(KEY, example, tenant="acme")).output
    assert "staff" in output["summary"]
    assert "wifi" in output["summary"]
    wifi = next(theme for theme in output["themes"] if theme["name"] == "wifi")
    assert (wifi["count"], wifi["positive"], wifi["negative"], wifi["reviews"]) == (4, 0, 4, [0, 2, 4, 6])


async def test_thousands_of_reviews_are_all_counted_locally_and_sampled_for_a_model(open_ai):
    model = ScriptedProvider({"summary": "Good.", "themes": [{**STAFF, "quotes": [], "reviews": [0, 10]}]})
    ai = await open_ai(providers={"gemini": model})
    reviews = [{"text": f"The staff were friendly on visit {number}. {'x' * 500}"} for number in range(2000)]
    result = await ai.complete(KEY, {"reviews": reviews}, tenant="acme")
    assert len(model.requests[0].messages[-1].text) < 100_000
    assert result.output["summary"] == "Good."
    assert (result.output["reviewsRead"], result.output["themes"][0]["count"]) == (2000, 2000)


async def test_a_models_counts_are_ours(open_ai):
    ai = await open_ai(providers={"gemini": ScriptedProvider({"summary": "Kind staff.", "themes": [STAFF]})})
    output = (await ai.complete(KEY, REVIEWS, tenant="acme")).output
    assert output["themes"] == [{**STAFF, "reviews": [0, 2], "count": 2}]


@pytest.mark.parametrize(
    "answer",
    [
        {"summary": "Fine.", "themes": [{**STAFF, "quotes": ["Wonderful staff"]}]},
        {"summary": "Fine.", "themes": [{**STAFF, "reviews": [2, 3]}]},
        {"summary": "One. Two. Three. Four."},
    ],
)
async def test_an_invented_quote_or_a_long_summary_gives_way_to_the_local_method(open_ai, answer):
    ai = await open_ai(providers={"gemini": ScriptedProvider(answer)})
    assert (await ai.complete(KEY, REVIEWS, tenant="acme")).provenance.model == "extractive"


async def test_odd_reviews_give_a_summary_or_a_clear_error(ai):
    for text in ["ok", "word " * 3000, "Mr. Li (the manager) was great... really", "a.\tb"]:
        result = await ai.complete(KEY, {"reviews": [{"text": ""}, {"text": text}], "maxSentences": 1}, tenant="acme")
        assert result.output["summary"][:2].lower().strip(".") in text.lower()
    for text in [" ", "👍 !!!"]:
        with pytest.raises(InvalidInput, match="has no"):
            await ai.complete(KEY, {"reviews": [{"text": text}]}, tenant="acme")
