from typing import TYPE_CHECKING, Annotated

import typer

from melmastoon.cli.running import AsJson, blocking, instance, print_json

if TYPE_CHECKING:
    from melmastoon_core.sync.node.synchronise import SyncReport, SyncStatus

app = typer.Typer()


@app.command()
@blocking
async def sync(
    status: Annotated[bool, typer.Option("--status", help="Only show the backlog and the last success.")] = False,
    as_json: AsJson = False,
) -> None:
    """One exchange with the cloud, from an edge node."""
    async with instance() as ai:
        if status:
            found = await ai.sync.status()
            print_json(found) if as_json else _print_status(found)
        else:
            report = await ai.sync.now()
            print_json(report) if as_json else _print_report(report)


def _print_status(status: "SyncStatus") -> None:
    last = status.last_success_at
    print(f"Node {status.node} of tenant {status.tenant_id}")
    print(f"Backlog: {status.unsent_records:,} records, {status.unsent_drafts:,} drafts, {status.unsent_jobs:,} jobs")
    print(f"Waiting in the cloud: {status.awaiting_cloud:,} requests")
    print(f"Last success: {f'{last:%Y-%m-%d %H:%M:%S} UTC' if last else 'never'}")
    if status.last_error:
        print(f"The latest sync failed: {status.last_error}")


def _print_report(report: "SyncReport") -> None:
    print(f"Up: {report.records_sent:,} records, {report.requests_handed_over:,} drafts and jobs")
    print(f"Down: {report.items_changed:,} changes, {report.results_received:,} results")
