import asyncio
import json

import pytest

from melmastoon.settings import Settings
from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.providers.model_data import read_model_data
from melmastoon_adapters.providers.registry import Endpoint, ModelRegistry
from melmastoon_core.errors import Misconfigured
from melmastoon_core.inference.models import Usage
from tests.support.process import cli
from tests.support.upstream import Upstream, error

ENDPOINTS = dict.fromkeys(("gemini", "vertex", "anthropic", "openai"), Endpoint(ScriptedProvider()))


@pytest.mark.parametrize(
    ("name", "served_by", "usage", "usd", "estimated"),
    [
        ("claude-sonnet", None, Usage(input_tokens=3, cache_write_tokens=12304, output_tokens=550), 0.036266, False),
        ("gpt-4o-mini", "gpt-6-luna-2026-10-01", Usage(input_tokens=10**6), 0.10, False),
        ("gpt-4o-mini", "unheard-of", Usage(input_tokens=10**6), 0.10, True),
        ("gemini/gemini-2.5-flash", "gemini-3.8-flash", Usage(output_tokens=10**6), 7.50, False),
        ("vertex/gemini-3.1-pro-preview", None, Usage(input_tokens=200_000), 0.40, False),
        ("vertex/gemini-3.1-pro-preview", None, Usage(input_tokens=250_000), 1.00, False),
        ("openai/unheard-of", None, Usage(cache_read_tokens=10**6), 5, True),
    ],
)
def test_cost_follows_the_model_that_answered_and_is_never_zero(name, served_by, usage, usd, estimated):
    models = ModelRegistry(ENDPOINTS, None)
    price = models.price_of(models.resolve(name), served_by, usage)
    assert (price.of(usage), price.estimated) == (usd, estimated)


def test_a_deployments_file_replaces_only_what_it_names(tmp_path):
    file = tmp_path / "models.toml"
    file.write_text(
        '\ufeff[aliases]\nfast = "openai/old"\n'
        '[models."openai/old"]\nreroutedTo = "gpt-6-luna"\nshutdown = "2027-05-01"\n'
        '[models."openai/gpt-6-luna"]\nprice = { input = 1, output = 2 }\n'
    )
    models = ModelRegistry(ENDPOINTS, None, read_model_data(file))
    assert (models.resolve("fast").price.output, str(models.resolve("fast").shutdown)) == (2, "2027-05-01")
    assert models.resolve("gpt-4o-mini").options == {"reasoning_effort": "none"}


@pytest.mark.parametrize(
    "text", ["[aliases", "[unpriced]\ninptu = 1", "[unpriced]\ninput = -1", '[aliases]\na = "b/c"']
)
def test_a_faulty_file_stops_the_start(tmp_path, text):
    (file := tmp_path / "models.toml").write_text(text)
    with pytest.raises(Misconfigured, match="MELMASTOON_MODELS_FILE"):
        ModelRegistry(ENDPOINTS, None, read_model_data(file))


def test_openais_cloud_cannot_be_declared_local():
    with pytest.raises(Misconfigured, match="your own server"):
        Settings.read({}, {"openai_local": True, "openai_api_key": "k"}, unprefixed=False)


async def test_doctor_names_a_failing_provider_and_a_retiring_model(tmp_path):
    async with Upstream() as good, Upstream() as bad:
        bad.models = error(401)
        variables = good.environment("openai", "gemini", "deepl") | bad.environment("anthropic")
        variables["MELMASTOON_MODEL"] = "openai/gpt-4o-mini"
        done = await asyncio.to_thread(cli, tmp_path, "doctor", "--json", check=False, **variables)
    found = json.loads(done.stdout)
    states = {each["service"]: each["ok"] for each in found["checks"]}
    assert (done.returncode, states["database"], states["openai"], states["anthropic"]) == (1, True, True, False)
    assert found["servedBy"]["tutor.answer"][0] == "openai/gpt-4o-mini"
    assert any("2027-01-14" in warning for warning in found["warnings"])
    assert good.requests == []
