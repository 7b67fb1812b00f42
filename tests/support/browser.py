"""Chromium, found on PATH or in CHROMIUM, with everything that it would fetch for itself switched off."""

import os
import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@asynccontextmanager
async def chromium():
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    assert program, "Install Chromium, or name its program in CHROMIUM."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        await browser.close()


async def open_page(browser, **options):
    """A page in a fresh profile. What the browser's console reports as an error is kept in `page.errors`."""
    page = await (await browser.new_context(**options)).new_page()
    page.errors = []
    page.on("console", lambda message: page.errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("dialog", lambda dialog: dialog.accept())
    return page
