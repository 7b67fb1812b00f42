"""A prompt's versions, and each step from a draft to live traffic."""

from collections import defaultdict
from typing import Any

from aiohttp import web

from melmastoon.console.visit import Pages, Visit
from melmastoon_adapters import codec
from melmastoon_core.access import Role
from melmastoon_core.errors import Conflict, Forbidden, InvalidInput, NotFound, RateLimited
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.approval_rules import ApprovalRules
from melmastoon_core.prompts.lint.report import PromptLintFailed
from melmastoon_core.prompts.lint.subject import Subject
from melmastoon_core.prompts.version import PromptChanges

pages = Pages()
REFUSALS = (InvalidInput, Conflict, Forbidden, NotFound, RateLimited)


@pages.get("/prompts")
async def prompts(visit: Visit) -> web.Response:
    visit.actor.require(Role.AUTHOR)
    parts = visit.container
    listed = [each for each in await parts.catalog().capabilities(visit.actor.tenant_id) if not each.required_role]
    rows = [(each, await parts.read_prompts().history(visit.scope, each.key)) for each in listed]
    return visit.render("prompts.html", rows=rows, rules=await parts.approval_rules().get(visit.scope))


@pages.post("/prompts")
async def set_approval_rules(visit: Visit) -> web.Response:
    await visit.container.approval_rules().put(visit.scope, ApprovalRules(second_person=visit.text("second") == "true"))
    return visit.redirect("/prompts", "The rule is saved.")


@pages.get("/prompts/{key}")
async def prompt(visit: Visit, key: str, **shown: Any) -> web.Response:
    history = await visit.container.read_prompts().history(visit.scope, key)
    return visit.render(
        "prompt.html",
        history=history,
        runs=await visit.container.read_eval_runs().latest(visit.scope, history.prompt_id),
        tests=await visit.container.ab_reports()(visit.scope, key),
        **shown,
    )


@pages.post("/prompts/{key}")
async def take_step(visit: Visit, key: str) -> web.Response:
    try:
        return await _step(visit, key, visit.text("step"), visit.text("version"))
    except REFUSALS as error:
        return await prompt(visit, key, error=error)


async def _step(visit: Visit, key: str, step: str, ref: str) -> web.Response:
    parts, scope, here = visit.container, visit.scope, f"/prompts/{key}"
    match step:
        case "submit":
            version = await parts.write_prompts().submit(scope, key, ref)
            return visit.redirect(here, f"Version {version.number} is a candidate. It needs an eval that passes.")
        case "restore":
            version = await parts.write_prompts().restore(scope, key, ref)
            return visit.redirect(here, f"Version {version.number} is a candidate with that text. It needs no eval.")
        case "evaluate":
            return visit.redirect(f"{here}/evals/{(await parts.run_eval().start(scope, key, ref)).id}")
        case "promote":
            review = await parts.promote_prompt()(scope, key, ref)
        case "test":
            shares = {
                name.removeprefix("share."): visit.number(name) for name in visit.form if name.startswith("share.")
            }
            review = await parts.promote_prompt().ab_test(scope, key, [(v, round(p)) for v, p in shares.items() if p])
        case "stop":
            await parts.ab_reports().stop(scope, key)
            return visit.redirect(here, "The test has ended, and the active version serves all requests.")
        case _:
            raise InvalidInput.at("step", "is unknown")
    return visit.redirect(f"/reviews/{review.id}", "It goes live when an admin approves.")


@pages.get("/prompts/{key}/versions/{ref}")
async def version(visit: Visit, key: str, ref: str) -> web.Response:
    read = visit.container.read_prompts()
    found = await read.version(visit.scope, key, ref)
    return visit.render(
        "version.html",
        history=await read.history(visit.scope, key),
        version=found,
        texts=Subject(found.content.document()).texts,
        diff=await read.diff(visit.scope, key, ref, visit.request.query.get("against") or "active"),
    )


@pages.get("/prompts/{key}/edit")
async def edit(visit: Visit, key: str) -> web.Response:
    start = await visit.container.read_prompts().version(visit.scope, key, visit.request.query.get("from") or "active")
    return visit.render("editor.html", key=key, texts=Subject(start.content.document()).texts)


@pages.post("/prompts/{key}/edit")
async def save(visit: Visit, key: str) -> web.Response:
    """Findings count the lines of JSON in its indented form, so that is how the fields come back."""
    write = visit.container.write_prompts()
    texts = defaultdict(str, {name: visit.text(name) for name in visit.form})
    try:
        document = _document(visit)
        changes = codec.from_wire({**document, "note": visit.text("note").strip() or None}, PromptChanges)
        texts |= Subject(document).texts
        if visit.text("step") == "lint":
            report = await write.lint(visit.scope, key, changes)
            return visit.render("editor.html", key=key, texts=texts, findings=report.findings, report=report)
        draft = await write.draft(visit.scope, key, changes)
    except PromptLintFailed as error:
        summary = PromptLintFailed(f"{error.detail} Nothing was stored. The findings stand under their fields.")
        return visit.render("editor.html", key=key, texts=texts, findings=error.findings, error=summary)
    except REFUSALS as error:
        return visit.render("editor.html", key=key, texts=texts, error=error)
    return visit.redirect(f"/prompts/{key}/versions/{draft.id}", f"Version {draft.number} is saved as a draft.")


def _document(visit: Visit) -> JsonObject:
    return {
        "system": visit.text("system"),
        "userTemplate": visit.text("userTemplate"),
        "safetyHints": visit.lines("safetyHints"),
        **{name: visit.json(name) for name in ("fewShot", "inputSchema", "outputSchema", "metadata")},
    }
