from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from melmastoon import Status
from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.currencies import pricing_rules, suggest_price
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders

KEY = "pricing.suggest"


def price_of(inputs):
    job = Job(tenant_id="acme", inputs=inputs, now=None)
    output = pricing_rules().finish(job, suggest_price(job))
    assert not list(pricing_rules().check_output(job, output))
    return Decimal(output["price"])


async def test_the_local_method_passes_the_suite(ai):
    assert await failed_graders(ai, KEY) == []


@settings(max_examples=200)
@given(
    night=st.fixed_dictionaries(
        {
            "currency": st.sampled_from(["USD", "JPY", "KWD"]),
            "bar": st.integers(1, 10**9).map(str),
            "occupancy": st.floats(0, 1),
            "pace": st.floats(0, 10),
            "competitorRates": st.lists(st.integers(1, 10**9), max_size=4),
            "events": st.lists(st.just({"name": "Fair"}), max_size=4),
        },
        optional={"leadDays": st.integers(0, 400), "usualOccupancy": st.floats(0, 1), "step": st.integers(1, 50)},
    ),
    more=st.floats(0, 0.5),
)
def test_more_demand_never_lowers_the_price(night, more):
    stronger = [
        {"occupancy": night["occupancy"] + more},
        {"pace": night["pace"] + more},
        {"competitorRates": [int(rate * (1 + more)) for rate in night["competitorRates"]]},
        {"events": [*night["events"], {"name": "Match", "impact": "low"}]},
    ]
    assert all(price_of(night | change) >= price_of(night) for change in stronger)


@pytest.mark.parametrize(
    ("currency", "bar", "price", "held"),
    [
        # In binary fractions, each of these is a little more than 5%.
        ("USD", "100.20", "105.21", False),
        ("USD", "19.80", "18.81", False),
        ("USD", "100.20", "105.22", True),
        ("USD", "19.80", "18.80", True),
        ("IRR", "900000000000", "945000000001", True),
    ],
)
async def test_only_a_price_more_than_five_percent_from_bar_is_held(open_ai, currency, bar, price, held):
    ai = await open_ai(providers={"gemini": ScriptedProvider({"price": price, "reasons": ["Demand."]})})
    result = await ai.complete(KEY, {"currency": currency, "bar": bar}, tenant="acme")
    assert result.status is (Status.PENDING_REVIEW if held else Status.COMPLETED)
    assert (result.output is None) == held


async def test_a_reviewer_may_change_a_held_price_only_within_its_limits(ai):
    held = await ai.complete(KEY, {"currency": "USD", "bar": 100, "ceiling": "130", "occupancy": 0.99}, tenant="acme")
    draft = (await ai.reviews.get(held.review_id, tenant="acme")).draft
    who = {"tenant": "acme", "subject": "manager"}
    with pytest.raises(InvalidInput, match="130"):
        await ai.reviews.approve(held.review_id, output={**draft, "price": "131"}, **who)
    await ai.reviews.approve(held.review_id, output={**draft, "price": "110"}, **who)
    output = (await ai.result(held.request_id, tenant="acme")).output
    assert (output["price"], output["changePercent"]) == ("110.00", 10)


@pytest.mark.parametrize("price", ["89", "121", "100.5", "101", "1e2"])
async def test_a_models_price_that_cannot_be_charged_falls_back(open_ai, price):
    ai = await open_ai(providers={"gemini": ScriptedProvider({"price": price, "reasons": ["Demand."]})})
    night = {"currency": "JPY", "bar": "100", "floor": "90", "ceiling": "120", "step": "2"}
    result = await ai.complete(KEY, night, tenant="acme")
    assert (result.provenance.model, result.output["price"]) == ("deterministic", "100")


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"currency": "JYP"}, "currency"),
        ({"bar": "0"}, "bar"),
        ({"bar": "99.999"}, "bar"),
        ({"bar": 1e-300}, "bar"),
        ({"floor": "120", "ceiling": "110"}, "floor"),
        ({"competitorRates": ["0"]}, "competitorRates.0"),
        ({"occupancy": 85}, "occupancy"),
    ],
)
async def test_bad_input_names_its_field(ai, change, path):
    with pytest.raises(InvalidInput) as caught:
        await ai.complete(KEY, {"currency": "USD", "bar": "100"} | change, tenant="acme")
    assert [problem.path for problem in caught.value.problems] == [f"inputs.{path}"]
