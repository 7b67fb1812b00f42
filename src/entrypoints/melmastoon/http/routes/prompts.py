import attrs

from melmastoon.http.routing import Body, Call, Items, Routes
from melmastoon.http.scope import ScopeQuery
from melmastoon_adapters.prompt_files import from_files, to_files
from melmastoon_core.prompts.ab_reports import AbReport
from melmastoon_core.prompts.approval_rules import ApprovalRules
from melmastoon_core.prompts.diff import PromptDiff
from melmastoon_core.prompts.lint.report import LintReport
from melmastoon_core.prompts.read_prompts import PromptHistory
from melmastoon_core.prompts.transfer import Imported
from melmastoon_core.prompts.version import PromptChanges, PromptVersion
from melmastoon_core.reviews.review import Review

routes = Routes("Prompts")
_PROMPT = "/api/v1/ai/prompts/{promptId}"
_VERSION = _PROMPT + "/versions/{version}"


class ArmBody(Body):
    version: int | str
    percent: int


class AbTestBody(Body):
    arms: list[ArmBody]


@attrs.frozen
class Files:
    files: dict[str, str]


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


@routes.post(_VERSION + "/promote", status=202)
async def promote_version(call: Call, prompt_id: str, version: str, query: ScopeQuery) -> Review:
    """Ask for a candidate to become active.

    It needs a passing eval of this version against the active one. An admin then decides the review that this opens.
    """
    return await call.container.promote_prompt()(query.scope(call), prompt_id, version)


@routes.post(_PROMPT + "/ab-tests", status=202)
async def propose_ab_test(call: Call, prompt_id: str, query: ScopeQuery, body: AbTestBody) -> Review:
    """Ask to send a share of the traffic to candidates. Each passes the same gates as a promotion."""
    arms = [(arm.version, arm.percent) for arm in body.arms]
    return await call.container.promote_prompt().ab_test(query.scope(call), prompt_id, arms)


@routes.get(_PROMPT + "/ab-tests")
async def report_ab_tests(call: Call, prompt_id: str, query: ScopeQuery) -> Items[AbReport]:
    """Validity, approval rate, latency and cost for each arm, the latest test first."""
    return Items(await call.container.ab_reports()(query.scope(call), prompt_id))


@routes.delete(_PROMPT + "/ab-tests/running")
async def stop_ab_test(call: Call, prompt_id: str, query: ScopeQuery) -> None:
    """Send all traffic to the active version again."""
    await call.container.ab_reports().stop(query.scope(call), prompt_id)


@routes.get(_VERSION + "/files")
async def export_version(call: Call, prompt_id: str, version: str, query: ScopeQuery) -> Files:
    """A version and its suite as plain files, by name."""
    return Files(to_files(*await call.container.transfer_prompts().export(query.scope(call), prompt_id, version)))


@routes.post(_PROMPT + "/files")
async def import_version(call: Call, prompt_id: str, query: ScopeQuery, body: Files) -> Imported:
    """Make a draft from such files, unless a version has their text already, and store their suite."""
    return await call.container.transfer_prompts().import_(query.scope(call), prompt_id, *from_files(body.files))


@routes.get("/api/v1/ai/approval-rules")
async def get_approval_rules(call: Call, query: ScopeQuery) -> ApprovalRules:
    """What the tenant demands of its promotions."""
    return await call.container.approval_rules().get(query.scope(call))


@routes.put("/api/v1/ai/approval-rules")
async def put_approval_rules(call: Call, query: ScopeQuery, body: ApprovalRules) -> ApprovalRules:
    """With `secondPerson`, nobody may approve a version that they wrote."""
    return await call.container.approval_rules().put(query.scope(call), body)
