"""A customer asks in chat and gets a cited, recorded answer, through a real server and a real Socket.IO client."""

import asyncio

import httpx
import socketio

from tests.support.process import ServerProcess

HOUSE_RULES = "# House rules\n\n## Breakfast\n\nBreakfast is served from 7 to 10 in the garden room.\n"


async def test_a_question_gets_a_cited_answer(tmp_path):
    (tmp_path / "rules.md").write_text(HOUSE_RULES)
    with ServerProcess(tmp_path) as server:
        server.cli("kb", "add", "rules.md", "--customers", "--tenant", "acme")
        admin = server.cli("token", "--tenant", "acme", "--role", "admin").stdout.strip()
        guest = server.cli("token", "--customer", "c1").stdout.strip()
        with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {admin}"}) as http:
            http.put("/api/v1/projects/p1", json={"customerId": "c1"}).raise_for_status()
            assert http.get("/api-json").json()["paths"]
        client, pushes = socketio.AsyncClient(), asyncio.Queue()
        client.on("message", pushes.put_nowait, "/agent-chat")
        await client.connect(f"{server.url}?token={guest}&projectId=p1", namespaces=["/agent-chat"])
        sent = await client.call("sendMessage", {"content": "When is breakfast served?"}, "/agent-chat")
        answer = await asyncio.wait_for(pushes.get(), 30)
        await client.disconnect()
    assert answer["messageId"] == sent["messageId"]
    assert "7 to 10" in answer["response"]
    assert answer["plan"]["citations"][0]["documentId"] == "rules.md"
