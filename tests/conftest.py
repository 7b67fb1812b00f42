import contextlib
import os
import secrets

import pytest
from hypothesis import HealthCheck, settings

from melmastoon.testing import temporary_instance
from tests.support import servers

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A developer's own settings may name a real database or a paid model.
for _name in [name for name in os.environ if name.startswith("MELMASTOON_")]:
    del os.environ[_name]
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def rabbitmq():
    with servers.RabbitMq() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    """The settings of an empty store of each kind. Instances opened with them share it."""
    if request.param == "sqlite":
        return {"data_dir": tmp_path / "data"}
    url = request.getfixturevalue("postgres").url
    return {"database_url": url, "database_schema": f"t_{secrets.token_hex(6)}", "secret_key": "k" * 32}


@pytest.fixture
async def open_ai():
    """Opens instances, with the arguments of `temporary_instance`, that close when the test ends."""
    async with contextlib.AsyncExitStack() as stack:
        yield lambda **options: stack.enter_async_context(temporary_instance(**options))


@pytest.fixture
async def ai(open_ai):
    return await open_ai()
