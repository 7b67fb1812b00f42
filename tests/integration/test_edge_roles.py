import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_core.access import Actor, Role
from melmastoon_core.errors import Forbidden
from melmastoon_core.inference.requests import InferenceRequest
from tests.support.capabilities import write_capability
from tests.support.desk import hotel_with
from tests.support.engine import HELLO, KEY, WITH_LOCAL_STEP, reply


async def test_a_capability_that_needs_a_role_serves_its_holder_at_a_desk_that_is_online(tmp_path):
    folders = write_capability(tmp_path, f'requiredRole = "author"\n{WITH_LOCAL_STEP}')
    async with hotel_with(tmp_path, providers={"gemini": ScriptedProvider(reply("cloud"))}, **folders) as hotel:
        run = (await hotel.open_desk(**folders)).container.run_inference()

        def asked_by(*roles):
            return InferenceRequest(actor=Actor("acme", "ana", frozenset(roles)), capability_key=KEY, inputs=HELLO)

        assert (await run(asked_by(Role.CALLER, Role.AUTHOR))).output == reply("local hello")
        with pytest.raises(Forbidden):
            await run(asked_by(Role.CALLER))
