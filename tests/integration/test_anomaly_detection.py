import json
import random

import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.anomalies.regression import fit
from melmastoon_core.capabilities.anomaly_detect.model import by_model
from melmastoon_core.catalog.rules import Job
from melmastoon_core.errors import InvalidInput
from tests.support.capabilities import failed_graders, folder_of
from tests.support.http import served

KEY = "anomaly.detect"
MODEL = "/api/v1/ai/anomaly-models/payment"


def payments(seed, count):
    """One in ten is fraud, whose basket is far too small or far too large."""
    chance = random.Random(seed)
    rows = []
    for index in range(count):
        fraud = index % 10 == 0
        basket = chance.gauss(chance.choice([20, 80]) if fraud else 50, 5)
        rows.append({"features": {"basket": basket, "hour": chance.randrange(24), "desk": 1}, "anomalous": fraud})
    return rows


@pytest.fixture(scope="module")
def model():
    rows = payments(1, 400)
    return json.loads(json.dumps(fit([row["features"] for row in rows], [row["anomalous"] for row in rows])))


def scored(model, **features):
    return by_model(Job(tenant_id="a", now=None, inputs={"kind": "payment", "features": features}, tenant_data=model))


async def test_the_rules_pass_the_suite(ai):
    assert await failed_graders(ai, KEY) == []


def test_a_model_of_plain_numbers_finds_both_tails_in_new_rows(model):
    right = [(scored(model, **row["features"])["score"] >= 0.5) == row["anomalous"] for row in payments(2, 300)]
    assert sum(right) >= 294
    assert scored(model, basket=95, hour=3)["reasons"][0].startswith("basket is 95, above")


def test_extreme_events_keep_their_order(model):
    scores = [scored(model, basket=10**power, hour=3)["score"] for power in range(2, 16)]
    assert scores == sorted(set(scores))
    assert scores[-1] < 1


def test_a_rule_still_applies_to_what_the_model_never_saw(model):
    assert scored(model, basket=50, hour=3)["score"] < 0.5 < scored(model, basket=50, travelSpeedKmh=4000)["score"]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([{"a": 1}] * 6, "no feature that differs"),
        ([{}] * 6, "no feature that differs"),
        ([{"a": 1}, {"A": 2}] * 3, "one spelling"),
        ([{"a": 1}, {"a": float("nan")}] * 3, "rows.1.features.a"),
    ],
)
def test_unusable_features_are_refused(features, message):
    with pytest.raises(InvalidInput, match=message):
        fit(features, [True, False] * 3)


async def test_an_admin_fits_a_model_that_serves_that_tenant_until_removed(ai):
    event = {"kind": "payment", "features": {"Basket": 85, "hour": 2, "newDevice": 0}}
    body = {"rows": payments(1, 200)}

    async def answered_by(tenant):
        result = await ai.complete(KEY, event, tenant=tenant)
        return result.provenance.model, result.output["anomalous"]

    async with served(ai) as server:
        assert (await server.call("PUT", MODEL, body, token=server.token("caller"))).status_code == 403
        fitted = (await server.call("PUT", MODEL, body)).json()
        assert (fitted["features"], fitted["anomalousRows"]) == (["basket", "hour"], 20)
        too_few = await server.call("PUT", MODEL, {"rows": payments(1, 15)})
        assert "needs 3 of each" in too_few.text
        assert (await server.call("GET", MODEL)).json() == fitted
        assert await answered_by("acme") == ("logistic-regression", True)
        assert await answered_by("other") == ("rules", False)
        assert (await server.call("GET", MODEL, token=server.token(tenant="other"))).status_code == 404
        assert (await server.call("DELETE", MODEL)).status_code == 204
        assert await answered_by("acme") == ("rules", False)


async def test_an_event_that_nothing_can_judge_is_an_error_and_not_a_pass(ai):
    with pytest.raises(InvalidInput, match="attemptsLastHour"):
        await ai.complete(KEY, {"kind": "payment", "features": {"V1": 40}}, tenant="acme")


async def test_a_cloud_model_sees_no_place_and_cannot_pass_impossible_travel(open_ai):
    cloud = ScriptedProvider({"score": 0.1, "reasons": ["Fine."]})
    ai = await open_ai(providers={"gemini": cloud})
    result = await ai.complete(KEY, folder_of(ai, KEY).capability.example, tenant="acme")
    assert (result.provenance.model, result.output["anomalous"]) == ("rules", True)
    sent = cloud.requests[0].messages[-1].text
    assert "travelSpeedKmh" in sent
    assert "51.51" not in sent
