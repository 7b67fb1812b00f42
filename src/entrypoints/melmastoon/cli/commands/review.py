from typing import Annotated

import typer

from melmastoon.cli.running import AsJson, Tenant, blocking, instance, print_json, print_table
from melmastoon.cli.scope import CLI, Platform, ReviewId, Subject, json_object
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.reviews.review import ReviewStatus

app = typer.Typer(name="review", help="Held outputs, promotions and registrations.", no_args_is_help=True)
Reason = Annotated[str | None, typer.Option(help="Why, for the record.")]


@app.command("list")
@blocking
async def list_reviews(
    status: Annotated[ReviewStatus, typer.Option(help="Which reviews to show.")] = ReviewStatus.PENDING,
    limit: Annotated[int, typer.Option(help="How many to show.")] = 50,
    tenant: Tenant = DEMO_TENANT,
    platform: Platform = False,
    as_json: AsJson = False,
) -> None:
    """List reviews, the nearest deadline first."""
    async with instance() as ai:
        reviews = await ai.reviews.list(status=status, limit=limit, tenant=tenant, platform=platform)
    if as_json:
        print_json(reviews)
        return
    rows = [[each.id, each.capability_key, each.policy_key, f"{each.deadline:%Y-%m-%d %H:%M} UTC"] for each in reviews]
    print_table(["Review", "Capability", "Policy", "Deadline"], rows)


@app.command()
@blocking
async def show(review: ReviewId, tenant: Tenant = DEMO_TENANT, platform: Platform = False) -> None:
    """Print a review with what it holds back."""
    async with instance() as ai:
        print_json(await ai.reviews.get(review, tenant=tenant, platform=platform))


@app.command()
@blocking
async def approve(
    review: ReviewId,
    output: Annotated[str | None, typer.Option(help="JSON, or a JSON file, to release in place of the draft.")] = None,
    reason: Reason = None,
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
    platform: Platform = False,
) -> None:
    """Approve a review, as it stands or with an edit."""
    edit = None if output is None else json_object(output)
    async with instance() as ai:
        await ai.reviews.approve(review, output=edit, reason=reason, tenant=tenant, subject=subject, platform=platform)
    print("Approved.")


@app.command()
@blocking
async def reject(
    review: ReviewId,
    reason: Reason = None,
    tenant: Tenant = DEMO_TENANT,
    subject: Subject = CLI,
    platform: Platform = False,
) -> None:
    """Reject a review."""
    async with instance() as ai:
        await ai.reviews.reject(review, reason=reason, tenant=tenant, subject=subject, platform=platform)
    print("Rejected.")
