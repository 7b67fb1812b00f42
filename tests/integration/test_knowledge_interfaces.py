import json

from tests.support.documents import docx
from tests.support.http import served
from tests.support.process import cli

BASE = "/api/v1/ai/knowledge"


async def test_a_documents_whole_life_over_http(ai):
    async with served(ai) as server:

        async def upload(text, **query):
            params = {"name": "en/rules.docx", **query}
            return await server.call("POST", f"{BASE}/tutor/files", params=params, content=docx(("Normal", text)))

        async def search(**body):
            answer = await server.call("POST", f"{BASE}/tutor/search", {"query": "towels", **body})
            return [(each["documentId"], each["text"]) for each in answer.json()["items"]]

        path = f"{BASE}/tutor/documents/en/rules.docx"
        assert (await upload("Red towels.")).json()["change"] == "added"
        assert (await upload("Blue towels.")).status_code == 409
        assert (await upload("Blue towels.", replace=True)).json()["change"] == "updated"
        assert await search(asCustomer=True) == []
        assert (await server.call("PATCH", path, {"customers": True})).json()["customers"] is True
        assert await search(asCustomer=True) == [("en/rules.docx", "Blue towels.")]
        assert (await server.call("GET", path)).json()["text"] == "Blue towels."
        assert (await server.call("GET", f"{BASE}/tutor/documents")).json()["total"] == 1
        assert [each["name"] for each in (await server.call("GET", BASE)).json()["items"]] == ["tutor", "kb_global"]
        assert (await server.call("DELETE", path, token=server.token(tenant="other"))).status_code == 404
        assert (await server.call("DELETE", path, token=server.token("caller"))).status_code == 403
        assert (await server.call("DELETE", path)).status_code == 204
        assert await search() == []
        refused = (await upload("x", name="rules.pdf")).json()["error"]
        assert refused["code"] == "MELMASTOON.AI.FILE_UNREADABLE"


async def test_only_an_operator_writes_to_the_global_namespace(ai):
    body = {"documents": [{"id": "a", "text": "One."}]}
    async with served(ai) as server:
        answers = [
            await server.call("POST", f"{BASE}/kb_global/documents", body, token=server.token(role))
            for role in ("admin", "operator")
        ]
    assert [each.status_code for each in answers] == [403, 200]


def test_the_cli_adds_what_it_can_and_says_what_failed(tmp_path):
    (tmp_path / "good.md").write_text("Towels are blue.")
    (tmp_path / "empty.md").touch()
    done = cli(tmp_path, "kb", "add", "empty.md", "good.md", "--edge", check=False)
    assert (done.returncode, done.stdout) == (1, "1 added, 1 failed.\n")
    assert "empty.md: The file is empty." in done.stderr
    (entry,) = json.loads(cli(tmp_path, "kb", "list", "--json").stdout)
    assert (entry["id"], entry["edge"], entry["customers"]) == ("good.md", True, False)
