"""The console in real Chromium, against a real server process. No test may leave an error in the browser's console."""

import asyncio
import json
import re

import pytest
from playwright.async_api import expect

from melmastoon import Document
from melmastoon.testing import ScriptedProvider
from tests.support.browser import chromium, open_page
from tests.support.console import Browser
from tests.support.http import served
from tests.support.process import ServerProcess

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

FAR_FROM_BAR = {"currency": "USD", "bar": "100", "occupancy": 0.99, "leadDays": 30, "pace": 2}


@pytest.fixture
async def page():
    async with chromium() as browser:
        page = await open_page(browser)
        yield page
        # While a server is down, the browser itself reports each try to reach it.
        assert [error for error in page.errors if not re.search("ERR_CONNECTION|WebSocket", error)] == []


@pytest.fixture
async def sign_in(page):
    async def enter(api, *roles):
        async with Browser(api) as plain:
            await page.goto(await plain.link(*roles))

    return enter


async def press(page, key):
    """Once the page's script is there to hear it."""
    await page.evaluate("""() => import("/console/static/console.js")""")
    await page.keyboard.press(key)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_the_printed_link_opens_a_chat_that_survives_a_killed_server(page, tmp_path):
    (tmp_path / "rules.md").write_text("# Rules\n\nThe sauna opens at noon.\n\n## Pets\n\nParrots are <b>welcome</b>.")
    with ServerProcess(tmp_path) as server:
        server.cli("kb", "add", "rules.md", "--customers")
        await page.goto(re.search(r"http\S+login\S+", server.log.read_text())[0])
        await expect(page.get_by_text("Connected", exact=True)).to_be_visible()
        await page.get_by_label("Message", exact=True).fill("When does the sauna open?")
        await page.keyboard.press("Enter")
        answers = page.locator(".turn.agent:not(.unsure)")
        await expect(answers).to_contain_text(["opens at noon"])
        await expect(answers.get_by_text("Source: Rules")).to_be_visible()
        await expect(page.get_by_text("Phase: answered")).to_be_visible()

        server.kill()
        await expect(page.get_by_text("Reconnecting")).to_be_visible()
        await page.get_by_label("Message", exact=True).fill("Are parrots welcome?")
        await page.keyboard.press("Enter")
        server.start()
        await expect(answers).to_contain_text(["opens at noon", "Parrots are"])
        await page.reload()
        await expect(page.locator(".turn")).to_have_count(4)
        await expect(page.locator(".turn b")).to_have_count(0)
        await answers.get_by_role("link", name="Provenance").first.click()
        await expect(page.get_by_role("heading", name="tutor.answer")).to_be_visible()


async def test_an_answer_shows_in_chat_while_it_is_written(page, sign_in, open_ai):
    finish = asyncio.Event()

    class Slow(ScriptedProvider):
        async def generate(self, model, request, on_text=None):
            on_text('{"answer": "Noon, ')
            await finish.wait()
            return await super().generate(model, request)

    ai = await open_ai(providers={"gemini": Slow({"answer": "Noon, every day.", "sources": [1]})})
    await ai.knowledge.add(
        [Document(id="s", title="Sauna", text="The sauna opens at noon.", customers=True)], tenant="acme"
    )
    async with served(ai) as api:
        await sign_in(api, "caller")
        await page.get_by_role("link", name="Chat").click()
        await page.get_by_label("Message", exact=True).fill("When does the sauna open?")
        await button(page, "Send").click()
        await expect(page.locator(".turn.agent.unsure")).to_have_text("Noon,")
        finish.set()
        await expect(page.locator(".turn.agent")).to_contain_text(["Noon, every day."])


async def test_reviews_arrive_live_and_are_decided_by_keyboard(page, sign_in, ai):
    async with served(ai) as api:
        await sign_in(api, "reviewer")
        await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        held = [await ai.complete("pricing.suggest", FAR_FROM_BAR, tenant="acme") for _ in range(3)]
        await expect(page.get_by_text("3 waiting")).to_be_visible()
        for key in ("j", "Enter"):
            await page.keyboard.press(key)
        await expect(page.get_by_text("BAR 100.00")).to_be_visible()
        for key, notice in (("a", "Approved: "), ("r", "Rejected: ")):
            await press(page, key)
            await expect(page.get_by_role("status")).to_contain_text(notice)
        await press(page, "e")
        await page.keyboard.press("Control+a")
        await page.keyboard.type("108.00")
        await page.keyboard.press("Control+Enter")
        await expect(page.get_by_text("Approved with your edit")).to_be_visible()
        results = [await ai.result(each.request_id, tenant="acme") for each in held]
    assert [(each.status, each.provenance.decision.edited) for each in results] == [
        ("completed", False),
        ("rejected", False),
        ("completed", True),
    ]
    assert (results[2].output["price"], results[2].provenance.decision.by) == ("108.00", "manager")


async def test_a_manual_task_is_filled_in_right_to_left(page, sign_in, ai):
    held = await ai.complete("content.translate", {"text": "Breakfast is at 7.", "targetLocale": "ar"}, tenant="acme")
    async with served(ai) as api:
        await sign_in(api, "reviewer")
        await page.get_by_role("link", name="Translation").click()
        await page.get_by_label("Text", exact=True).fill("الإفطار في الساعة 7.")
        await button(page, "Approve").click()
        await page.goto(f"{api.url}/console/reviews/{held.review_id}")
        await expect(page.locator("[lang=ar]")).to_have_css("direction", "rtl")
    assert (await ai.result(held.request_id, tenant="acme")).output["text"] == "الإفطار في الساعة 7."


async def test_a_prompt_goes_from_an_edit_through_a_test_to_promotion(page, sign_in, open_ai):
    def model(request):
        if "findings" in request.output_format.schema["properties"]:
            return {"findings": []}
        return {"reply": "Salaam, at once." if "Salaam" in request.messages[0].text else "At once."}

    ai = await open_ai(providers={"gemini": ScriptedProvider(model)})
    grader = {"type": "contains", "path": "reply", "value": "Salaam"}
    cases = [{"id": f"case-{n}", "inputs": {"message": f"Towels, {n}"}, "graders": [grader]} for n in range(3)]
    async with served(ai) as api:
        await sign_in(api)
        await page.get_by_role("link", name="Prompts").click()
        await page.get_by_role("link", name="Register a capability").click()
        await button(page, "Register").click()
        await button(page, "Run").click()
        await expect(page.locator("#result")).to_contain_text("At once.")

        await page.goto(f"{api.url}/console/prompts/guest.reply/suite")
        await page.get_by_label("The suite").fill(json.dumps({"id": "guest.reply", "cases": cases}))
        await button(page, "Save the suite").click()
        await page.get_by_role("link", name="New version").click()
        await page.get_by_label("User template").fill("The guest wrote:\n{{mesage}}")
        await button(page, "Check").click()
        await expect(page.locator(".finding.bad pre")).to_contain_text("2  {{mesage}}")
        await button(page, "Go to line 2").first.click()
        await page.keyboard.type("{{message}}")
        await page.get_by_label("System message").fill("Reply to the hotel guest in one sentence. Begin with Salaam.")
        await button(page, "Save as a draft").click()
        await expect(page.locator(".diff ins")).to_have_text(
            ["+Reply to the hotel guest in one sentence. Begin with Salaam."]
        )

        await button(page, "Submit").click()
        await button(page, "Run eval").first.click()
        await expect(page.get_by_text("no worse than the baseline")).to_be_visible()
        await expect(page.get_by_role("row", name="case-0")).to_contain_text(re.compile("Passed.*Failed", re.DOTALL))

        await page.get_by_role("link", name="guest.reply").click()
        await button(page, "Propose a test").click()
        await button(page, "Approve").click()
        for guest in range(20):
            await ai.complete("guest.reply", {"message": "Hi"}, tenant="acme", ab_key=str(guest))
        await page.reload()
        served_by_arm = await page.get_by_role("region", name="Arms").locator("td:nth-child(3)").all_inner_texts()
        assert sum(map(int, served_by_arm)) == 20
        await button(page, "Stop the test").click()

        await button(page, "Promote").click()
        await expect(page.locator(".diff ins")).to_have_count(1)
        await button(page, "Approve").click()
        await expect(page.get_by_role("row", name="Version 2").first).to_contain_text("Active")
    assert (await ai.complete("guest.reply", {"message": "Hi"}, tenant="acme")).output["reply"].startswith("Salaam")


async def test_the_help_drawer_asks_with_the_route_and_the_clicks(page, sign_in, open_ai):
    gemini = ScriptedProvider({"answer": "Run the audit.", "sources": [1]})
    async with served(await open_ai(providers={"gemini": gemini})) as api:
        await sign_in(api, "reviewer")
        await page.get_by_role("link", name="Provenance").click()
        await page.wait_for_url("**/provenance")
        await press(page, "?")
        await page.keyboard.type("How do I verify the log?")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("dialog")).to_contain_text("Run the audit.")
    assert re.search("/console/provenance.*Provenance", gemini.requests[0].messages[-1].text, re.DOTALL)


async def test_every_page_fits_a_phone_and_labels_its_controls(page, sign_in, ai):
    unlabelled = """
        [...document.querySelectorAll("input:not([type=hidden]), select, textarea, button:not([hidden]), svg")]
        .filter((each) => !(each.labels?.length || each.ariaLabel || each.getAttribute("aria-labelledby")
            || (each.tagName === "BUTTON" && each.textContent.trim()))).map((each) => each.outerHTML)"""
    held = await ai.complete("pricing.suggest", FAR_FROM_BAR, tenant="acme")
    paths = [
        *(
            "",
            "/reviews",
            f"/reviews/{held.review_id}",
            "/playground",
            "/playground/message.draft",
            "/chat",
            "/settings",
        ),
        *("/prompts", "/prompts/new/capability", "/knowledge?namespace=kb_global&q=budget", "/provenance"),
        *(f"/prompts/tutor.answer{rest}" for rest in ("", "/edit", "/suite", "/versions/active")),
        f"/provenance/records/{held.provenance.id}",
    ]
    await page.set_viewport_size({"width": 375, "height": 700})
    async with served(ai) as api:
        await sign_in(api)
        for path in paths:
            assert (await page.goto(f"{api.url}/console{path}")).ok, path
            assert await page.evaluate("document.documentElement.scrollWidth") <= 375, path
            assert await page.evaluate(unlabelled) == [], path
        await page.goto(f"{api.url}/api")
        await expect(page.get_by_text("/api/v1/ai/complete", exact=True)).to_be_visible()
