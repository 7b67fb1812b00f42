from melmastoon.http.routing import Call, Routes
from melmastoon.http.scope import ScopeQuery
from melmastoon_core.prompts.diff import PromptDiff
from melmastoon_core.prompts.lint.report import LintReport
from melmastoon_core.prompts.read_prompts import PromptHistory
from melmastoon_core.prompts.version import PromptChanges, PromptVersion

routes = Routes("Prompts")
_PROMPT = "/api/v1/ai/prompts/{promptId}"
_VERSION = _PROMPT + "/versions/{version}"


class DiffQuery(ScopeQuery):
    against: str = "active"


@routes.get(_PROMPT)
async def get_prompt(call: Call, prompt_id: str, query: ScopeQuery) -> PromptHistory:
    """A prompt with all its versions."""
    return await call.container.read_prompts().history(query.scope(call), prompt_id)


@routes.post(_PROMPT + "/lint")
async def lint_prompt(call: Call, prompt_id: str, query: ScopeQuery, body: PromptChanges) -> LintReport:
    """Lint a version without storing it."""
    return await call.container.write_prompts().lint(query.scope(call), prompt_id, body)


@routes.post(_PROMPT + "/versions", status=201)
async def draft_version(call: Call, prompt_id: str, query: ScopeQuery, body: PromptChanges) -> PromptVersion:
    """Add a draft. If the linter blocks it, the answer is 422 and nothing is stored."""
    return await call.container.write_prompts().draft(query.scope(call), prompt_id, body)


@routes.get(_VERSION)
async def get_version(call: Call, prompt_id: str, version: str, query: ScopeQuery) -> PromptVersion:
    """A version by its number or id, or `active` or `latest`."""
    return await call.container.read_prompts().version(query.scope(call), prompt_id, version)


@routes.get(_VERSION + "/diff")
async def diff_version(call: Call, prompt_id: str, version: str, query: DiffQuery) -> PromptDiff:
    """What a version changes."""
    return await call.container.read_prompts().diff(query.scope(call), prompt_id, version, query.against)


@routes.post(_VERSION + "/submit")
async def submit_version(call: Call, prompt_id: str, version: str, query: ScopeQuery) -> PromptVersion:
    """Record the author's review, which makes a draft a candidate."""
    return await call.container.write_prompts().submit(query.scope(call), prompt_id, version)


@routes.post(_VERSION + "/restore", status=201)
async def restore_version(call: Call, prompt_id: str, version: str, query: ScopeQuery) -> PromptVersion:
    """Add a candidate with a formerly active text. Promoting it needs no eval."""
    return await call.container.write_prompts().restore(query.scope(call), prompt_id, version)
