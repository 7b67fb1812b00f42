"""The manual's `python` blocks run, and its reference is the code's. A `py` block is only an illustration."""

import ast
import inspect
import re
from pathlib import Path

import pytest

from melmastoon import Melmastoon
from melmastoon.settings import Settings
from scripts import reference_pages

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda page: page.name)
async def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MELMASTOON_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("MELMASTOON_EMBEDDINGS_MODEL", "off")
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    async with Melmastoon.open(jobs=False) as ai:
        for block in BLOCK.finditer(text):
            names["ai"] = ai  # A short example takes an open instance for granted.
            source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            outcome = eval(compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            if inspect.isawaitable(outcome):
                await outcome


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_is_current():
    stale = [page.name for page, text in reference_pages.pages().items() if page.read_text("utf-8") != text]
    assert not stale, "Run scripts/reference."


def test_every_error_code_is_in_the_reference():
    sources = (path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
    codes = [code for source in sources for code in re.findall(r'^    code = "(MELMASTOON\.[A-Z_.]+)"', source, re.M)]
    assert sorted(codes) == sorted(kind.code for kind in reference_pages.ERRORS), "List it in melmastoon/errors.py."


def test_every_setting_error_and_command_is_described():
    bare = [name for name, field in Settings.model_fields.items() if not field.description]
    bare += [kind.__name__ for kind in reference_pages.ERRORS if not kind.__doc__]
    for path, command in reference_pages.commands():
        bare += [f"{path}: {each.name}" for each in (command, *command.params) if not each.help]
    assert not bare
