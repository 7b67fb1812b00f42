import asyncio
import contextlib
import csv
import html
import re

import pytest

from melmastoon import Document
from melmastoon.console.app import all_pages
from melmastoon.console.pages.provenance import as_cell
from melmastoon.testing import ManualClock
from tests.support.console import Browser
from tests.support.engine import KEY, METHOD, engine
from tests.support.http import served

GATED = f'primaryModel = "local/echo"\nreviewPolicy = {{ key = "always" }}\n{METHOD}'
MARKUP = '<script>alert("x")</script>'


@pytest.fixture
async def console(open_ai, tmp_path, request):
    clock = ManualClock()
    store = request.getfixturevalue("store") if "store" in request.fixturenames else {}
    (ai,) = await engine(open_ai, tmp_path, GATED, overrides={"clock": clock}, **store)
    async with served(ai) as api, contextlib.AsyncExitStack() as browsers:
        api.clock, api.browser = clock, lambda: browsers.push_async_callback((new := Browser(api)).aclose) and new
        yield api


async def test_a_link_works_once_and_not_after_its_time(console, store):
    first, second = console.browser(), console.browser()
    link = await first.link()
    both = await asyncio.gather(first.get(link), second.get(link))
    assert sorted(response.status_code for response in both) == [200, 401]
    cookie = next(response for response in both if response.is_success).history[0].headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Lax", "Path=/console"} <= set(cookie.split("; "))
    link = await first.link()
    console.clock.advance(hours=13)
    assert (await console.browser().get(link)).status_code == 401


async def test_an_invitation_survives_a_preview_and_a_revocation_holds_at_once(console, store):
    admin, guest = await console.browser().enter(), console.browser()
    page = await admin.submit("/settings/invite", name="desk", roles=["reviewer"])
    code = re.search(r"join\?code=([\w-]+)", page.text)[1]
    assert (await console.browser().get("/join", params={"code": code})).status_code == 200
    assert (await guest.submit("/join", code=code)).url.path == "/console/reviews"
    assert (await guest.get("/settings")).status_code == 403
    await admin.submit("/settings/revoke", name="desk")
    assert (await guest.get("/reviews")).status_code == 401


async def test_an_admin_cannot_make_or_take_over_an_operator(console):
    await console.browser().enter("operator", subject="platform")
    admin = await console.browser().enter()
    assert (await admin.submit("/settings/invite", name="x", roles=["operator"])).status_code == 422
    assert (await admin.submit("/settings/invite", name="platform", roles=["admin"])).status_code == 403


async def test_signing_out_ends_the_session_on_the_server(console):
    browser, thief = await console.browser().enter(), console.browser()
    thief.cookies = dict(browser.cookies)
    await browser.submit("/logout")
    assert (await thief.get("/provenance")).status_code == 401


async def test_every_page_needs_a_session_and_every_form_its_token(console):
    stranger, admin = console.browser(), await console.browser().enter()
    bearer = {"Authorization": f"Bearer {console.token()}", "Origin": "https://elsewhere.example"}
    for page in all_pages():
        url = console.url + re.sub(r"{[^}]*}", "x", page.path)
        response = await stranger.request(page.method, url, headers=bearer)
        assert response.status_code == 401 or not page.signed_in, page.path
        assert "script-src 'self'" in response.headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in response.headers
        if page.method == "POST":
            assert (await admin.post(url, data={"form_token": "guessed"})).status_code == 403, page.path
    assert "Access-Control-Allow-Origin" not in (await stranger.options("/settings/invite", headers=bearer)).headers
    assert (await admin.get(f"{console.url}/api/v1/ai/budget")).status_code == 401


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("caller", {"playground", "chat"}),
        ("reviewer", {"reviews", "provenance"}),
        ("author", {"reviews", "prompts", "knowledge", "provenance"}),
    ],
)
async def test_pages_follow_roles(console, role, allowed):
    browser = await console.browser().enter(role)
    names = ("reviews", "playground", "chat", "prompts", "knowledge", "provenance", "settings")
    assert {name for name in names if (await browser.get(f"/{name}")).is_success} == allowed
    assert set(re.findall(r'<a href="/console/(\w+)" ', (await browser.get("/")).text)) == allowed


async def test_a_draft_shows_to_its_own_tenants_reviewers_alone(console):
    caller = await console.browser().enter("caller", "author", subject="desk")
    held = await console.ai.complete(KEY, {"text": "MARKER"}, tenant="acme")
    paths = (f"/reviews/{held.review_id}", f"/provenance/records/{held.provenance.id}")
    for browser in (caller, await console.browser().enter(tenant="other")):
        for path in paths:
            assert "MARKER" not in (await browser.get(path)).text
    assert "local MARKER" not in (await caller.submit(f"/playground/{KEY}", **{"field.text": "MARKER"})).text
    assert "local MARKER" in (await (await console.browser().enter("reviewer")).get(paths[0])).text


async def test_text_from_users_models_and_documents_stays_text(console):
    browser = await console.browser().enter(subject=MARKUP)
    await console.ai.knowledge.add([Document(id=MARKUP, title=MARKUP, text=f"Sauna {MARKUP}")], tenant="acme")
    held = await console.ai.complete(KEY, {"text": f"</textarea>{MARKUP}"}, tenant="acme", subject=MARKUP)
    pages = [await browser.get(path) for path in ("/reviews", f"/reviews/{held.review_id}", "/knowledge?q=sauna")]
    pages.append(await browser.submit("/help", question="Sauna?", route="/console"))
    for page in pages:
        assert "<script>alert" not in page.text
        assert "<script>alert" in html.unescape(page.text)


async def test_the_export_holds_the_filtered_records_and_no_formula(console):
    browser = await console.browser().enter()
    ids = [(await console.ai.complete(KEY, {"text": "a"}, tenant=tenant)).provenance.id for tenant in ("acme", "other")]
    await console.ai.complete("tutor.answer", {"question": "Why?"}, tenant="acme")
    exported = (await browser.get("/provenance/export", params={"capability": KEY})).content.decode("utf-8-sig")
    assert [row["id"] for row in csv.DictReader(exported.splitlines())] == ids[:1]
    assert [as_cell(value) for value in ("=1+1", " @x", "-2", -2, "a=b")] == ["'=1+1", "' @x", "'-2", -2, "a=b"]


async def test_the_overview_counts_what_ran(console, store):
    browser = await console.browser().enter()
    assert "No requests in the last 24 hours" in (await browser.get("/")).text
    for _ in range(3):
        await console.ai.complete(KEY, {"text": "a"}, tenant="acme")
    console.clock.advance(days=2)
    await console.ai.complete(KEY, {"text": "a"}, tenant="acme")
    pages = [
        (await browser.get(f"{console.url}/console", params={"last": last})).text for last in ("24 hours", "7 days")
    ]
    assert [re.search(r'Requests</h2><p class="figure">(\d+)', page)[1] for page in pages] == ["1", "4"]


async def test_a_bad_file_is_named_and_the_others_are_added(console):
    browser = await console.browser().enter()
    files = [("files", ("broken.pdf", b"not a PDF")), ("files", ("pool.md", b"# Pool\n\nOpen from 9."))]
    page = await browser.submit("/knowledge", files=files, customers="on")
    assert re.findall(r'banner (\w+)" role="status"><bdi>([^<]+)', page.text) == [
        ("bad", "broken.pdf"),
        ("good", "pool.md"),
    ]
    search = {"q": "pool", "as": "customer"}
    assert "Open from 9" in (await browser.get("/knowledge", params=search)).text
    await browser.submit("/knowledge/flags", id="pool.md", customers="false")
    assert "Open from 9" not in (await browser.get("/knowledge", params=search)).text
    assert "No documents yet" in (await browser.submit("/knowledge/delete", id="pool.md")).text


async def test_a_form_with_a_fault_saves_nothing(console):
    browser = await console.browser().enter()
    assert (await browser.submit("/settings/limits", monthlyUsd="-1", retentionDays="5")).status_code == 422
    assert (await console.ai.tenants.policy(tenant="acme")).retention_days == 30
    assert (await browser.submit(f"/prompts/{KEY}/edit", system="Be brief.")).status_code == 422
