from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from melmastoon.api.scope import Who
from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.scope import CLI, Platform, PromptId, ReviewId, Subject, Version, json_object, prompt_files
from melmastoon_core.access import DEMO_TENANT

if TYPE_CHECKING:
    from melmastoon_core.evals.report import CasePair, EvalReport

app = typer.Typer(name="eval", help="Eval suites and their runs.", no_args_is_help=True)

_EXIT_CODES = {"passed": 0, "failed": 1, "inconclusive": 3}
_FAILURES_SHOWN = 20


@app.command()
@blocking
async def run(
    prompt: PromptId,
    version: Version = "latest",
    folder: Annotated[Path | None, typer.Option("--from", help="Import this folder, and run its version.")] = None,
    model: Annotated[str | None, typer.Option(help="Try this model in place of the one that serves it.")] = None,
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
    platform: Platform = False,
    as_json: AsJson = False,
) -> None:
    """Run a suite on a version, beside the active one. Exits 1 on a regression or a fail, and 3 if inconclusive."""
    from rich.console import Console
    from rich.progress import Progress

    who = Who(tenant=tenant, subject=subject, platform=platform)
    console = Console(stderr=True)
    async with instance() as ai:
        if folder is not None:
            version = (await ai.prompts.import_files(prompt, prompt_files(folder), **who)).version.id
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Cases", total=None)

            def show(done: int, total: int) -> None:
                progress.update(bar, completed=done, total=total)

            ended = await ai.evals.run(prompt, version, model=model, on_progress=show, **who)
        cases = await ai.evals.cases(ended.id, **who)
    assert ended.report is not None
    if as_json:
        print_json(ended)
    else:
        print(f"{prompt}, version {ended.version_number}, on {ended.trial.model or 'its fallback'}")
        _print_report(ended.report, cases)
    raise typer.Exit(_EXIT_CODES[ended.report.verdict])


@app.command("put-suite")
@blocking
async def put_suite(
    suite: Annotated[str, typer.Argument(help="JSON, a JSON file, or - for standard input.")],
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
    platform: Platform = False,
) -> None:
    """Create or replace a suite."""
    given = json_object(suite)
    async with instance() as ai:
        await ai.evals.put_suite(given, tenant=tenant, subject=subject, platform=platform)
    print("Stored the suite.")


@app.command("add-review")
@blocking
async def add_review(review: ReviewId, tenant: Tenant = DEMO_TENANT, subject: Subject = CLI) -> None:
    """Add an approved or corrected review to its capability's suite."""
    async with instance() as ai:
        print(f"Added the case {(await ai.evals.add_review(review, tenant=tenant, subject=subject)).id}.")


@app.command()
@blocking
async def nightly() -> None:
    """Make tonight's runs against the shadow model now, and print the report."""
    async with instance() as ai:
        print_json(await ai.evals.nightly())


def _print_report(report: "EvalReport", cases: "list[CasePair]") -> None:
    failed = sorted((c for c in cases if not c.result.passed), key=lambda c: not (c.baseline and c.baseline.passed))
    if failed:
        rows = [[c.case_id, c.baseline and c.baseline.passed, " ".join(c.result.reasons)] for c in failed]
        print_table(["Failed case", "Passed before", "Why"], rows[:_FAILURES_SHOWN])
    print(f"Passed {len(cases) - len(failed)} of {len(cases)} cases.")
    if delta := report.delta:
        print(f"Against the active version: {delta.value:+.1%} (95% interval {delta.low:+.1%} to {delta.high:+.1%}).")
    print(f"{report.verdict.capitalize()}. {report.reason}")
