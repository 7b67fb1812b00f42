import asyncio
import json

import pytest
from typer.testing import CliRunner

from melmastoon.cli import create_cli
from melmastoon.testing import AttemptFailed, Failure, ManualClock, ScriptedProvider, temporary_instance
from melmastoon_adapters.capability_folders import read_folders
from melmastoon_core.errors import Conflict, InvalidInput
from melmastoon_core.evals.report import paired_difference
from melmastoon_core.prompts.errors import EvalRequired
from tests.support.triage import ACME, BAD, CASES, GOOD, KEY, TRIAGE, candidate, follow_the_prompt, triage_model
from tests.support.waiting import until


def test_the_interval_is_agresti_and_mins():
    # 12 better and 2 worse of 100: with half a case in each cell, 10/102 and sqrt(15 - 100/102)/102.
    found = paired_difference(12, 2, 100)
    assert (found.value, found.low, found.high) == pytest.approx((0.1, 0.0261, 0.1700), abs=1e-4)


def test_every_built_in_suite_is_valid_and_the_internal_ones_have_ten_cases():
    for folder in read_folders():
        if suite := folder.eval_suite():
            suite.check()
        if folder.capability.key.startswith("internal."):
            assert len(suite.cases) >= 10


async def test_cases_run_at_once_without_cache_or_review_and_show_progress(open_ai):
    model, together, progress = ScriptedProvider(follow_the_prompt), asyncio.Barrier(len(CASES)), []

    async def when_all_have_asked(request):
        await together.wait()
        return follow_the_prompt(request)

    ai = await open_ai(providers={"openai": model})
    await ai.catalog.register({**TRIAGE, "reviewPolicy": {"key": "always"}}, **ACME)
    model.answers, model.requests = [when_all_have_asked], []
    await ai.evals.run(KEY, **ACME)
    run = await ai.evals.run(KEY, on_progress=lambda done, total: progress.append(done), **ACME)
    assert (run.report.pass_rate, progress, len(model.requests)) == (0.8, [1, 2, 3, 4, 5], 10)
    assert await ai.reviews.list(**ACME) == []
    record = await ai.provenance((await ai.evals.cases(run.id, **ACME))[0].result.provenance_id, **ACME)
    assert record.purpose == "eval"


async def test_without_a_model_a_run_is_inconclusive_and_cannot_promote(ai):
    await ai.prompts.draft("review.summarize", {"safetyHints": ["Name no guest."]}, **ACME)
    await ai.prompts.submit("review.summarize", "latest", **ACME)
    report = (await ai.evals.run("review.summarize", **ACME)).report
    assert (report.verdict, report.pass_rate > 0) == ("inconclusive", True)
    with pytest.raises(EvalRequired, match="inconclusive"):
        await ai.prompts.promote("review.summarize", "latest", **ACME)


@pytest.mark.parametrize(("answer", "verdict"), [(AttemptFailed(Failure.AUTH), "inconclusive"), ("no JSON", "failed")])
async def test_the_pinned_model_is_not_rescued_by_the_next(open_ai, answer, verdict):
    ai = await open_ai(providers={"openai": ScriptedProvider(answer), "gemini": ScriptedProvider(follow_the_prompt)})
    await ai.catalog.register({**TRIAGE, "fallbackChain": ["gemini-1.5-flash"]}, **ACME)
    assert (await ai.evals.run(KEY, **ACME)).report.verdict == verdict


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [({"explanation": "It is as usual."}, "passed"), (AttemptFailed(Failure.AUTH), "inconclusive"), ({}, "failed")],
)
async def test_a_method_whose_explanation_fails_proves_nothing(open_ai, answer, verdict):
    ai = await open_ai(providers={"gemini": ScriptedProvider(answer)})
    row = next(each for each in await ai.capabilities(**ACME) if each.key == "pricing.demand_forecast")
    await ai.evals.put_suite({"id": row.eval_suite_id, "cases": [{"id": "one", "inputs": row.example}]}, **ACME)
    assert (await ai.evals.run(row.key, **ACME)).report.verdict == verdict


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ({"reason": "Yes.", "pass": True}, "passed"),
        ({"reason": "No.", "pass": False}, "failed"),
        ("Hm", "inconclusive"),
    ],
)
async def test_a_judge_that_gives_no_verdict_passes_nothing(open_ai, answer, verdict):
    judge = ScriptedProvider(answer)
    ai = await open_ai(providers={**triage_model(), "anthropic": judge}, judge_model="claude-sonnet")
    case = {**CASES[0], "graders": [{"type": "judge", "value": "It is prudent."}]}
    await ai.catalog.register({**TRIAGE, "evalCases": [case]}, **ACME)
    assert (await ai.evals.run(KEY, **ACME)).report.verdict == verdict
    assert "It is prudent." in judge.requests[-1].messages[1].text


async def test_a_corrected_review_becomes_a_case_that_the_old_prompt_fails(open_ai, store):
    ai = await open_ai(providers=triage_model(), **store)
    await ai.catalog.register({**TRIAGE, "evalCases": [], "reviewPolicy": {"key": "always"}}, **ACME)
    held = await ai.complete(KEY, {"text": "fire"}, **ACME)
    with pytest.raises(Conflict):
        await ai.evals.add_review(held.review_id, **ACME)
    await ai.reviews.approve(held.review_id, output={"urgent": True}, **ACME)
    await ai.evals.add_review(held.review_id, **ACME)
    await candidate(ai)
    report = (await ai.evals.runs(KEY, **ACME))[0].report
    assert (report.baseline_pass_rate, report.pass_rate) == (0, 1)


async def test_the_nightly_job_skips_without_a_shadow_model(ai):
    report = await ai.evals.nightly()
    assert (report.runs, "MELMASTOON_SHADOW_MODEL" in report.skipped[0]) == ([], True)


@pytest.mark.parametrize(("threshold", "proposed"), [(0.2, ["model.promote", "prompt.promote"]), (0.21, [])])
async def test_the_night_runs_once_and_proposes_only_what_wins_by_the_threshold(open_ai, tmp_path, threshold, proposed):
    wiser = ScriptedProvider(lambda request: {"urgent": any(w in request.messages[-1].text for w in ("leak", "fire"))})
    internal = [folder for folder in read_folders() if folder.capability.key == "internal.prompt_lint"]
    clock, events = ManualClock(), []
    clock.advance(hours=12 - clock.now().hour)
    options = {
        "providers": {**triage_model(), "anthropic": wiser},
        "overrides": {"folders": internal, "clock": clock},
        "shadow_model": "claude-sonnet",
        "data_dir": tmp_path,
    }
    ai = await open_ai(**options)

    async def deliver(batch):
        events.extend(each.payload for each in batch if each.payload["promptId"] == KEY)

    await ai.container.events().subscribe("test", deliver, prefix="melmastoon.ai_orchestrator.eval.run_completed.v1")
    await ai.catalog.register(TRIAGE, **ACME)
    await ai.evals.put_suite({"id": KEY, "cases": CASES, "deltaPromoteThreshold": threshold}, **ACME)
    await candidate(ai, evaluated=False)
    other = await open_ai(**options)
    await asyncio.gather(ai.container.nightly_evals().when_due(), other.evals.nightly())
    await until(lambda: len(events) >= 2)
    assert len(await ai.evals.runs(**ACME)) == 2
    assert [each["report"]["delta"]["value"] for each in events] == [0.2, 0.2]
    reviews = {each.policy_key: each for each in await ai.reviews.list(**ACME)}
    assert sorted(reviews) == proposed
    if proposed:
        await ai.reviews.approve(reviews["model.promote"].id, **ACME)
        assert (await ai.complete(KEY, {"text": "fire"}, **ACME)).provenance.provider == "anthropic"


async def test_files_round_trip_and_an_import_makes_a_draft(ai):
    await ai.catalog.register(TRIAGE, **ACME)
    files = await ai.prompts.export_files(KEY, **ACME)
    resaved = {name: "\ufeff" + (text + "\n").replace("\n", "\r\n") for name, text in files.items()}
    same = await ai.prompts.import_files(KEY, resaved, **ACME)
    assert (same.drafted, same.suite_changed) == (False, False)
    with pytest.raises(InvalidInput, match=r"evals\.json.*line 1"):
        await ai.prompts.import_files(KEY, {"system.md": GOOD, "evals.json": "{,}"}, **ACME)
    for _ in range(2):
        await ai.prompts.import_files(KEY, {**files, "system.md": GOOD}, **ACME)
    assert [each.stage for each in await ai.prompts.versions(KEY, **ACME)] == ["draft", "active"]


def test_the_cli_takes_a_prompt_from_git_to_active_and_exits_1_on_a_regression(tmp_path, monkeypatch):
    def instance():
        return temporary_instance(providers=triage_model(), data_dir=tmp_path / "data")

    for module in ("catalog", "eval", "prompt", "review"):
        monkeypatch.setattr(f"melmastoon.cli.commands.{module}.instance", instance)
    cli, folder = create_cli(), tmp_path / "prompts"

    def run(*arguments, exits=0):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result.stdout.strip()

    run("catalog", "register", json.dumps(TRIAGE))
    run("prompt", "export", KEY, folder)
    (folder / "system.md").write_text("{{text}}")
    assert "INJECTION_VECTOR" in run("prompt", "lint", KEY, folder, exits=1)
    (folder / "system.md").write_text(BAD)
    assert "-20.0%" in run("eval", "run", KEY, "--from", folder, exits=1)
    (folder / "system.md").write_text(GOOD)
    run("eval", "run", KEY, "--from", folder)
    run("prompt", "submit", KEY, 3)
    run("review", "approve", run("prompt", "ab", "start", KEY, "3=10"))
    assert "v3@" in run("prompt", "ab", "report", KEY)
    run("review", "approve", run("prompt", "promote", KEY, 3))
    assert json.loads(run("prompt", "versions", KEY, "--json"))[0]["stage"] == "active"
