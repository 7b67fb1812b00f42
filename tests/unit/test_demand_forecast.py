import math
import random
from collections import Counter
from datetime import date, timedelta
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.forecasting.tabular import forecast
from melmastoon_core.capabilities.pricing_demand_forecast.last_year import last_year_naive
from melmastoon_core.capabilities.pricing_demand_forecast.rules import ForecastRules
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders, folder_of

KEY = "pricing.demand_forecast"


def day(number):
    return str(date(2024, 1, 1) + timedelta(number))


def job_of(rooms, horizon, **more):
    history = [{"date": day(number), "value": value} for number, value in rooms.items()]
    return Job(tenant_id="acme", now=None, inputs={"history": history, "horizonDays": horizon, **more})


@pytest.fixture(scope="module")
def hotel():
    """Two years of a seasonal hotel with weekend peaks, groups and cancellations: its bookings and its rooms."""
    chance, bookings, rooms = random.Random(1), [], Counter()
    for arrival in range(760):
        usual = 9 + 5 * math.sin(arrival / 58) + 3 * (arrival % 7 == 4)
        for size in [1] * max(round(chance.gauss(usual, 2)), 0) + [15] * (chance.random() < 0.05):
            lead, nights = int(chance.expovariate(1 / 40)), chance.randint(1, 5)
            booking = {"bookedOn": day(arrival - lead), "arrival": day(arrival), "nights": nights, "rooms": size}
            if chance.random() < 0.2:
                booking["canceledOn"] = day(arrival - chance.randint(0, lead))
            else:
                rooms.update(dict.fromkeys(range(arrival, arrival + nights), size))
            bookings.append(booking)
    return bookings, rooms


def scored(method, rooms, **more):
    pairs = []
    for known in range(400, 730, 42):
        days = method(job_of({number: rooms[number] for number in range(known)}, 28, **more))["days"]
        pairs += [(each, rooms[known + lead]) for lead, each in enumerate(days)]
    return fmean(abs(d["value"] - true) for d, true in pairs), fmean(d["low"] <= true <= d["high"] for d, true in pairs)


def test_each_source_of_knowledge_lowers_the_error_and_intervals_hold(hotel):
    bookings, rooms = hotel
    scores = [scored(last_year_naive, rooms), scored(forecast, rooms), scored(forecast, rooms, bookings=bookings)]
    (naive, _), (history_alone, _), (with_bookings, _) = scores
    assert history_alone < 0.85 * naive
    assert with_bookings < 0.6 * history_alone
    assert all(0.7 <= coverage <= 0.9 for _, coverage in scores), scores


def test_what_happened_after_the_last_day_is_not_used(hotel):
    bookings, rooms = hotel
    known = [
        {name: value for name, value in each.items() if name != "canceledOn" or value <= day(99)}
        for each in bookings
        if each["bookedOn"] <= day(99)
    ]
    history = {number: rooms[number] for number in range(100)}
    assert forecast(job_of(history, 14, bookings=bookings)) == forecast(job_of(history, 14, bookings=known))


@pytest.mark.parametrize("method", [forecast, last_year_naive])
@given(
    rooms=st.dictionaries(st.integers(0, 20) | st.integers(0, 800), st.integers(0, 300), min_size=1, max_size=40),
    horizon=st.sampled_from([1, 2, 9, 28]),
    capacity=st.floats(1, 300),
    stays=st.lists(st.tuples(st.integers(-50, 900), st.integers(-50, 900), st.integers(0, 900)), max_size=5),
)
def test_any_history_gives_every_day_within_capacity(method, rooms, horizon, capacity, stays):
    bookings = [{"bookedOn": day(on), "arrival": day(arrival), "nights": nights} for on, arrival, nights in stays]
    job = job_of(rooms, horizon, capacity=capacity, bookings=bookings)
    assert not list(ForecastRules().check_output(job, method(job)))


@pytest.mark.parametrize("method", [forecast, last_year_naive])
def test_a_year_ahead_follows_last_years_seasons(method, hotel):
    bookings, rooms = hotel
    days = method(job_of({number: rooms[number] for number in range(380)}, 366, bookings=bookings))["days"]
    assert fmean(d["value"] for d in days[50:100]) > 1.5 * fmean(d["value"] for d in days[230:280])


def test_the_fallback_copies_the_same_weekday_a_year_ago():
    days = last_year_naive(job_of({number: number for number in range(400)}, 2))["days"]
    assert [each["value"] for each in days] == [400 - 364, 401 - 364]


async def test_the_suite_passes_and_a_model_explains_without_changing_a_number(open_ai, hotel):
    model = ScriptedProvider({"explanation": "Weekends are busy.", "days": []})
    ai = await open_ai(providers={"gemini": model})
    assert await failed_graders(ai, KEY) == []
    job = job_of({number: hotel[1][number] for number in range(100)}, 60, bookings=hotel[0])
    result = await ai.complete(KEY, job.inputs, tenant="acme")
    assert result.output == {"days": forecast(job)["days"], "explanation": "Weekends are busy."}
    assert len(model.requests[-1].messages[-1].text) < 4000


async def test_without_the_extra_the_fallback_answers(ai, monkeypatch):
    async def not_installed(*_):
        raise ModuleNotFoundError(name="numpy")

    monkeypatch.setattr(ai.container.workers().pool("solvers"), "call", not_installed)
    result = await ai.complete(KEY, folder_of(ai, KEY).capability.example, tenant="acme")
    assert (result.provenance.model, len(result.output["days"])) == ("last-year-naive", 14)


async def test_a_day_given_twice_is_refused(ai):
    with pytest.raises(InvalidInput, match="2024-01-01 more than once"):
        await ai.complete(KEY, {"history": [{"date": day(0), "value": 1}] * 2, "horizonDays": 1}, tenant="acme")
