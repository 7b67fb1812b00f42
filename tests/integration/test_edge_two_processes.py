"""A cloud and a desk as users start them, with a line between them that is cut."""

import asyncio
import json
from collections import Counter
from datetime import timedelta

import httpx

from melmastoon.testing import temporary_instance
from melmastoon_adapters.clock import SystemClock
from melmastoon_adapters.tokens import Tokens
from melmastoon_core.access import Actor, Role
from tests.support.capabilities import folder_of
from tests.support.desk import add_backlog, log_of
from tests.support.link import Line
from tests.support.process import ServerProcess
from tests.support.waiting import until

CLOUD_SECRET, DESK_SECRET = "c" * 32, "d" * 32
POOL = {"id": "pool", "title": "Pool", "text": "The pool opens at nine in the morning.", "edge": True}


def token(secret, role, subject):
    actor = Actor("acme", subject, frozenset({role}))
    return Tokens(secret, "", "sub", SystemClock()).for_staff(actor, timedelta(days=1))


def client_of(server, secret):
    headers = {"Authorization": f"Bearer {token(secret, Role.ADMIN, 'mina')}"}
    return httpx.AsyncClient(base_url=f"{server.url}/api/v1/ai/", headers=headers, trust_env=False, timeout=120)


async def test_a_desk_works_through_cuts_and_each_record_reaches_the_cloud_once(tmp_path):
    (tmp_path / "cloud").mkdir()
    (tmp_path / "desk").mkdir()
    no_models = {"MELMASTOON_MODELS_DIR": tmp_path / "models"}
    with ServerProcess(tmp_path / "cloud", JWT_STAFF_SECRET=CLOUD_SECRET, **no_models) as cloud:
        async with Line(cloud.url) as line, client_of(cloud, CLOUD_SECRET) as at_cloud:
            (await at_cloud.post("knowledge/tutor/documents", json={"documents": [POOL]})).raise_for_status()
            node = {
                "MELMASTOON_CLOUD_URL": line.url,
                "MELMASTOON_CLOUD_TOKEN": token(CLOUD_SECRET, Role.EDGE, "desk-1"),
                "MELMASTOON_SYNC_SECONDS": 0.2,
            }
            with ServerProcess(tmp_path / "desk", JWT_STAFF_SECRET=DESK_SECRET, **node, **no_models) as desk:
                async with (
                    client_of(desk, DESK_SECRET) as at_desk,
                    temporary_instance(data_dir=tmp_path / "desk" / "data") as desk_store,
                    temporary_instance(data_dir=tmp_path / "cloud" / "data") as cloud_store,
                ):
                    await work_through_cuts(line, desk, at_desk, at_cloud, desk_store, cloud_store)
                checks = [(cloud, "audit", "verify"), (desk, "audit", "verify"), (desk, "sync")]
                done = await asyncio.gather(*(asyncio.to_thread(side.cli, *words) for side, *words in checks))
    assert done[0].stdout == done[1].stdout == "The log is intact: 2,507 records.\n"
    assert done[2].stdout.startswith("Up: 0 records")


async def work_through_cuts(line, desk, at_desk, at_cloud, desk_store, cloud_store):
    async def complete(key, inputs):
        return (await at_desk.post("complete", json={"capabilityKey": key, "inputs": inputs})).json()

    await until(lambda: desk_store.knowledge.entries(tenant="acme"))
    line.cut()
    answers = [await complete("tutor.answer", {"question": f"When does the pool open{'?' * n}"}) for n in range(3)]
    assert all("nine" in each["output"]["answer"] and each["provenance"]["node"] == "desk-1" for each in answers)
    example = folder_of(desk_store, "message.draft").capability.example
    drafts = [await complete("message.draft", {**example, "guestName": name}) for name in ("Ali", "Sara", "Omar")]
    assert all(each["status"] == "pending_review" and "output" not in each for each in drafts)
    await add_backlog(desk_store, 2500)

    line.cut_on_answer_to("records", after=1)
    line.restore()
    await until(lambda: not line.is_up, 60)
    assert 0 < len(await log_of(cloud_store)) < 2506
    status = json.loads((await asyncio.to_thread(desk.cli, "sync", "--status", "--json")).stdout)
    assert (status["unsentRecords"] > 0, status["unsentDrafts"]) == (True, 3)
    assert "cloud" in status["lastError"]

    line.restore()

    async def inbox_is_full():
        return len(await cloud_store.reviews.list(tenant="acme")) == 3

    await until(inbox_is_full, 60)
    (await at_cloud.post(f"reviews/{drafts[0]['reviewId']}/decision", json={"decision": "approve"})).raise_for_status()
    assert "Ali" in str((await desk_store.reviews.wait(drafts[0]["requestId"], tenant="acme", timeout_s=60)).output)
    in_cloud = Counter(record.id for record in await log_of(cloud_store))
    assert in_cloud == Counter({record.id for record in await log_of(desk_store)})
    assert all(in_cloud[each["provenance"]["id"]] == 1 for each in answers + drafts)
