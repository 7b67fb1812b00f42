import pytest

from melmastoon import Status
from melmastoon.testing import ScriptedProvider
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders, folder_of, run_ungated

KEY = "upsell.recommend"


async def test_the_local_method_passes_the_suite(ai):
    assert await failed_graders(ai, KEY) == []


async def test_a_tenants_sends_are_held_until_three_have_been_approved(ai):
    example = folder_of(ai, KEY).capability.example
    who = {"tenant": "acme", "subject": "manager"}
    nothing = await ai.complete(KEY, {"booking": {}, "offers": []}, tenant="acme")
    assert nothing.output == {"offers": []}
    for decide in (ai.reviews.approve, ai.reviews.reject, ai.reviews.approve, ai.reviews.approve):
        held = await ai.complete(KEY, example, tenant="acme")
        assert (held.status, held.output) == (Status.PENDING_REVIEW, None)
        await decide(held.review_id, reason="Checked.", **who)
    assert (await ai.complete(KEY, example, tenant="acme")).output["offers"][0]["offerId"] == "transfer"
    assert (await ai.complete(KEY, example, tenant="other")).status is Status.PENDING_REVIEW


@pytest.mark.parametrize("chosen", [["suite"], ["breakfast"], ["yacht"], ["spa", "spa"]])
async def test_a_model_cannot_offer_what_is_sold_out_booked_unknown_or_repeated(open_ai, chosen):
    model = ScriptedProvider({"offers": [{"offerId": each, "reason": "Nice."} for each in chosen]})
    ai = await open_ai(providers={"gemini": model})
    output = await run_ungated(ai, KEY, folder_of(ai, KEY).capability.example)
    assert [offer["offerId"] for offer in output["offers"]] == ["transfer", "spa"]


async def test_a_model_chooses_but_the_hotel_sets_the_price(open_ai):
    model = ScriptedProvider({"offers": [{"offerId": "spa", "reason": "Nice.", "name": "Free spa", "price": "0"}]})
    ai = await open_ai(providers={"gemini": model})
    [offer] = (await run_ungated(ai, KEY, folder_of(ai, KEY).capability.example))["offers"]
    assert (offer["name"], offer["price"], offer["reason"]) == ("Hammam and massage", "40.00", "Nice.")
    sent = model.requests[0].messages[-1].text
    assert "takeRate" in sent
    assert "R-20418" not in sent
    assert "suite" not in sent


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"offers": [{"id": "spa"}, {"id": "SPA"}]}, "more than once"),
        ({"offers": [{"id": "spa", "price": "5"}]}, "currency: is required"),
        ({"offers": [{"id": "spa", "price": "5.5"}], "currency": "JPY"}, "more decimals"),
    ],
)
async def test_a_faulty_list_of_offers_is_refused(ai, inputs, message):
    with pytest.raises(InvalidInput, match=message):
        await ai.complete(KEY, {"booking": {}, **inputs}, tenant="acme")
