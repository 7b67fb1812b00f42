"""Fills the demo tenant with a sample hotel. Nothing is made up: every record comes from a request that really ran."""

from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from melmastoon import Document, Melmastoon, MelmastoonError
from melmastoon_adapters.capability_folders import CapabilityFolder
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.json_values import JsonObject

SUBJECT = "demo"
_CASES_EACH = 4
_HELD_EACH = 2
_QUESTIONS = ("When is breakfast served?", "Can I bring my dog?", "What do I do with lost property?")


async def fill(ai: Melmastoon) -> AsyncIterator[str]:
    """Yields a line for each step. Running it again adds more requests, and no second copy of a document."""
    documents = [_document(path) for path in sorted(Path(__file__).parent.glob("*/*.md"))]
    await ai.knowledge.add(documents, tenant=DEMO_TENANT)
    yield f"{len(documents)} documents"
    for folder in ai.container.folders():
        if folder.capability.required_role is None:
            outcomes: Counter[str] = Counter()
            for inputs in _samples(folder):
                outcomes[await _run(ai, folder.capability.key, inputs)] += 1
                if outcomes["pending review"] == _HELD_EACH:
                    break
            yield f"{folder.capability.key}: {', '.join(f'{count} {what}' for what, count in outcomes.items())}"


async def _run(ai: Melmastoon, key: str, inputs: JsonObject) -> str:
    try:
        return (await ai.complete(key, inputs, tenant=DEMO_TENANT, subject=SUBJECT)).status.replace("_", " ")
    except MelmastoonError as error:
        return f"failed ({error.code})"


def _samples(folder: CapabilityFolder) -> list[JsonObject]:
    if folder.capability.key == "tutor.answer":
        return [{"question": question} for question in (*_QUESTIONS, _QUESTIONS[0])]
    suite = folder.eval_suite()
    cases = suite.cases[:: max(1, len(suite.cases) // _CASES_EACH)] if suite else ()
    return [folder.capability.example or {}, *(case.inputs for case in cases)]


def _document(path: Path) -> Document:
    text = path.read_text("utf-8")
    title = text.partition("\n")[0].lstrip("# ")
    return Document(id=f"sample/{path.name}", title=title, text=text, edge=True, customers=path.parent.name == "guests")
