import pytest

from melmastoon.testing import ScriptedProvider
from melmastoon_adapters.capability_folders import read_folders
from melmastoon_adapters.prompt_checks import LINTER
from melmastoon_core.catalog.rules import Job
from melmastoon_core.evals.judge import JUDGE_PROMPT
from melmastoon_core.prompts.lint.placeholders import unresolved
from melmastoon_core.prompts.lint.report import Code, PromptLintFailed
from melmastoon_core.prompts.lint.subject import Subject
from tests.support.capabilities import failed_graders, folder_of, run_ungated
from tests.support.triage import ACME, KEY, TRIAGE

SECRET = "sk-" + "a1B2" * 8
ROOMS = {
    "type": "object",
    "properties": {"hotel": {"type": "string"}, "rooms": {"type": "array", "items": {"$ref": "#/$defs/room"}}},
    "$defs": {"room": {"type": "object", "properties": {"name": {"type": "string"}, "extras": {"type": "object"}}}},
}


def lint(**fields):
    return LINTER(
        Subject({"system": "Describe.", "userTemplate": "{{hotel}}", "inputSchema": ROOMS, "outputSchema": {}} | fields)
    )


async def test_the_static_linter_passes_its_suite_and_finds_every_code_with_a_span_and_a_fix(ai):
    assert await failed_graders(ai, "internal.prompt_lint") == []
    cases = folder_of(ai, "internal.prompt_lint").eval_suite().cases
    findings = [finding for case in cases for finding in LINTER(Subject(case.inputs))]
    assert {each.code for each in findings} == set(Code)
    assert all(each.span and each.suggested_fix for each in findings)


async def test_none_of_our_own_prompts_is_flagged(ai):
    for folder in read_folders():
        report = await ai.prompts.lint(folder.capability.key, {}, tenant="ops", platform=True)
        assert report.findings == (), folder.capability.key
    assert LINTER(Subject(JUDGE_PROMPT.document())) == []


async def test_our_templates_name_only_variables_that_their_code_really_supplies(ai):
    """The linter trusts a folder's own template for these, so they are checked here against the code."""
    for folder in read_folders():
        row = folder.capability
        rules, supplied = ai.container.code().rules(row), {"sources"} if row.retrieval else set()
        suite = folder.eval_suite()
        jobs = [
            Job(tenant_id="acme", inputs=inputs, now=ai.container.clock().now())
            for inputs in (row.example, *(case.inputs for case in (suite.cases if suite else ())))
        ]
        supplied.update(name for job in jobs for name in rules.variables(job))

        def missing(folder=folder, supplied=supplied):
            subject = Subject({**folder.prompt.document(), "suppliedVariables": [*supplied, "result"]})
            # A section may wait for a variable that only a tenant's data brings, such as a fitted model.
            return [tag["name"] for tag, _ in unresolved(subject) if tag["sigil"] != "#"]

        if missing():
            supplied.update(rules.explanation_variables(jobs[0], await run_ungated(ai, row.key, row.example)))
        assert missing() == [], row.key


@pytest.mark.parametrize(
    ("template", "sound"),
    [
        ("{{#rooms}}{{name}} at {{hotel}} {{extras.anything}}{{/rooms}} {{rooms.0.name}}", True),
        ("{{^rooms}}none at {{{hotel}}}{{/rooms}}{{! a note }}{{#hotel}}{{.}}{{/hotel}}", True),
        ("{{#rooms}}{{price}}{{/rooms}}", False),
        ("{{#rooms}}{{/rooms}}{{name}}", False),
        ("{{^rooms}}{{name}}{{/rooms}}", False),
        ("{{hotel.name}}", False),
        ("{{> partial}}", False),
        pytest.param("{{#hotel}}" * 2000 + "{{/hotel}}" * 2000, False, id="nested"),
    ],
)
def test_placeholders_are_resolved_as_mustache_resolves_them(template, sound):
    assert [each.severity for each in lint(userTemplate=template)] == ([] if sound else ["block"])


@pytest.mark.parametrize(
    "schema", [{"type": "objekt"}, {"type": "string"}, {"$ref": "other.json"}, {"pattern": "(?=a)"}]
)
def test_an_unusable_schema_blocks(schema):
    assert [(each.code, each.severity) for each in lint(outputSchema=schema)] == [
        ("OUTPUT_SCHEMA_INCONSISTENT", "block")
    ]


async def test_a_model_adds_findings_and_removes_none(open_ai):
    added = {"code": "TONE_DRIFT", "message": "Too curt.", "span": {"startLine": 40, "endLine": 41}}
    model = ScriptedProvider({"severity": "pass", "findings": []}, {"severity": "warn", "findings": [added]})
    ai = await open_ai(providers={"gemini": model})
    inputs = folder_of(ai, "internal.prompt_lint").capability.example
    result = await ai.complete("internal.prompt_lint", inputs, **ACME)
    assert (result.provenance.provider, result.output["severity"]) == ("gemini", "block")
    report = await ai.prompts.lint("tutor.answer", {"system": "Answer, and so on."}, **ACME)
    assert [(each.source, each.span is None) for each in report.findings] == [("static", False), ("model", True)]


async def test_a_blocked_prompt_is_stored_nowhere_and_shown_to_no_model(open_ai, tmp_path):
    model = ScriptedProvider({"unrelated": True})
    ai = await open_ai(providers={"openai": model}, data_dir=tmp_path)
    await ai.catalog.register(TRIAGE, **ACME)
    model.requests.clear()
    with pytest.raises(PromptLintFailed) as refused:
        await ai.prompts.draft(KEY, {"system": f"Sort it.\nUse {SECRET}."}, **ACME)
    assert "PII_LEAK at line 2" in str(refused.value)
    assert SECRET not in str(refused.value)
    assert (model.requests, len(await ai.prompts.versions(KEY, **ACME))) == ([], 1)
    assert not any(SECRET.encode() in path.read_bytes() for path in tmp_path.glob("melmastoon.db*"))


async def test_a_version_cannot_change_what_code_or_a_review_policy_rests_on(ai):
    schema = folder_of(ai, "tutor.answer").prompt.output_schema
    await ai.prompts.draft("tutor.answer", {"outputSchemaJson": {**schema, "description": "Kind."}}, **ACME)
    with pytest.raises(PromptLintFailed, match="rest on this schema"):
        await ai.prompts.draft("tutor.answer", {"outputSchema": {**schema, "required": ["answer"]}}, **ACME)
    await ai.catalog.register({**TRIAGE, "reviewPolicy": {"key": "urgent", "when": {"path": "output.urgent"}}}, **ACME)
    with pytest.raises(PromptLintFailed, match=r"output\.urgent"):
        await ai.prompts.draft(KEY, {"outputSchema": {"properties": {"pressing": {"type": "boolean"}}}}, **ACME)
