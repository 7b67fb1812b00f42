from typing import Annotated

import typer

from melmastoon.api.scope import scope_of
from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.scope import CLI, Platform, PromptFolder, PromptId, Subject, Version, prompt_files
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.errors import InvalidInput

app = typer.Typer(name="prompt", help="Versions of prompts, from draft to active.", no_args_is_help=True)
ab = typer.Typer(name="ab", help="A/B tests.", no_args_is_help=True)
app.add_typer(ab)


@app.command()
@blocking
async def versions(
    prompt: PromptId, tenant: Tenant = DEMO_TENANT, platform: Platform = False, as_json: AsJson = False
) -> None:
    """List a prompt's versions, latest first."""
    async with instance() as ai:
        found = await ai.prompts.versions(prompt, tenant=tenant, platform=platform)
    if as_json:
        print_json(found)
        return
    rows = [[v.number, v.tenant_id or "platform", v.stage, v.trail.proof, v.author, v.trail.note] for v in found]
    print_table(["Version", "Owner", "Stage", "Proof", "Author", "Note"], rows)


@app.command()
@blocking
async def export(
    prompt: PromptId,
    folder: PromptFolder,
    version: Annotated[str, typer.Option(help="Its number or id, `active` or `latest`.")] = "active",
    tenant: Tenant = DEMO_TENANT,
    platform: Platform = False,
) -> None:
    """Write a version and its suite into a folder, as plain files."""
    async with instance() as ai:
        files = await ai.prompts.export_files(prompt, version, tenant=tenant, platform=platform)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise InvalidInput(f"{folder} cannot be written: {error.strerror}.") from None
    print(f"Wrote {len(files)} files to {folder}.")


@app.command("import")
@blocking
async def import_files(
    prompt: PromptId,
    folder: PromptFolder,
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
    platform: Platform = False,
) -> None:
    """Make a draft from a folder of such files, and store its suite."""
    files = prompt_files(folder)
    async with instance() as ai:
        imported = await ai.prompts.import_files(prompt, files, tenant=tenant, subject=subject, platform=platform)
    number = imported.version.number
    print(f"Drafted version {number}." if imported.drafted else f"Version {number} has this text already.")
    if imported.suite_changed:
        print("Stored the suite.")


@app.command()
@blocking
async def lint(
    prompt: PromptId, folder: PromptFolder, tenant: Tenant = DEMO_TENANT, platform: Platform = False
) -> None:
    """Lint a folder of such files without storing them. Exits 1 if the linter blocks."""
    from melmastoon_adapters.prompt_files import from_files

    changes, _ = from_files(prompt_files(folder))
    async with instance() as ai:
        report = await ai.container.write_prompts().lint(scope_of(tenant, CLI, platform), prompt, changes)
    for finding in report.findings:
        print(f"{finding.severity} in {finding.field}, {finding}")
    print(f"Result: {report.severity}.")
    raise typer.Exit(int(report.severity == "block"))


@app.command()
@blocking
async def diff(
    prompt: PromptId,
    version: Version = "latest",
    against: Annotated[str, typer.Option(help="The version to compare with.")] = "active",
    tenant: Tenant = DEMO_TENANT,
    platform: Platform = False,
) -> None:
    """Show what a version changes."""
    async with instance() as ai:
        found = await ai.prompts.diff(prompt, version, against, tenant=tenant, platform=platform)
    print("\n".join(field.unified for field in found.fields) or "They are the same.")


@app.command()
@blocking
async def submit(
    prompt: PromptId, version: Version, tenant: Tenant = DEMO_TENANT, subject: Subject = CLI, platform: Platform = False
) -> None:
    """Record the author's review, which makes a draft a candidate."""
    async with instance() as ai:
        candidate = await ai.prompts.submit(prompt, version, tenant=tenant, subject=subject, platform=platform)
    print(f"Version {candidate.number} is a candidate.")


@app.command()
@blocking
async def restore(
    prompt: PromptId, version: Version, tenant: Tenant = DEMO_TENANT, subject: Subject = CLI, platform: Platform = False
) -> None:
    """Add a candidate with a formerly active text. Promoting it needs no eval."""
    async with instance() as ai:
        candidate = await ai.prompts.restore(prompt, version, tenant=tenant, subject=subject, platform=platform)
    print(f"Version {candidate.number} is a candidate.")


@app.command()
@blocking
async def promote(
    prompt: PromptId, version: Version, tenant: Tenant = DEMO_TENANT, subject: Subject = CLI, platform: Platform = False
) -> None:
    """Ask for a proven candidate to become active. Prints the id to give to `review approve`."""
    async with instance() as ai:
        print((await ai.prompts.promote(prompt, version, tenant=tenant, subject=subject, platform=platform)).id)


@app.command("second-person")
@blocking
async def second_person(
    required: Annotated[bool, typer.Option("--on/--off", help="Whether it is required.")] = True,
    tenant: Tenant = DEMO_TENANT,
    platform: Platform = False,
) -> None:
    """Require that nobody approves a version that they wrote."""
    async with instance() as ai:
        await ai.prompts.require_second_person(required, tenant=tenant, platform=platform)
    print("Required." if required else "Not required.")


@ab.command()
@blocking
async def start(
    prompt: PromptId,
    arms: Annotated[list[str], typer.Argument(help="Each is VERSION=PERCENT, such as 3=20.")],
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
    platform: Platform = False,
) -> None:
    """Ask to give candidates a share of the traffic. Prints the id to give to `review approve`."""
    try:
        shares = [(version, int(percent)) for version, percent in (arm.rstrip("%").split("=") for arm in arms)]
    except ValueError:
        raise typer.BadParameter("Write each arm as VERSION=PERCENT, such as 3=20.") from None
    async with instance() as ai:
        print((await ai.container.promote_prompt().ab_test(scope_of(tenant, subject, platform), prompt, shares)).id)


@ab.command()
@blocking
async def report(
    prompt: PromptId, tenant: Tenant = DEMO_TENANT, platform: Platform = False, as_json: AsJson = False
) -> None:
    """Show how each arm has done, the latest test first."""
    async with instance() as ai:
        reports = await ai.prompts.ab_reports(prompt, tenant=tenant, platform=platform)
    if as_json:
        print_json(reports)
        return
    rows = [
        [a.name, a.percent, a.requests, _percent(a.validity), _percent(a.approval_rate), a.p95_at_most_ms, a.cost_usd]
        for each in reports
        for a in each.arms
    ]
    print_table(["Arm", "Share", "Requests", "Valid", "Approved", "p95 ms, at most", "Cost, USD"], rows)


@ab.command()
@blocking
async def stop(prompt: PromptId, tenant: Tenant = DEMO_TENANT, platform: Platform = False) -> None:
    """Send all traffic to the active version again."""
    async with instance() as ai:
        await ai.prompts.stop_ab_test(prompt, tenant=tenant, platform=platform)
    print("Stopped.")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
