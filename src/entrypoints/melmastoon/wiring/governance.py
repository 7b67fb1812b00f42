from dependency_injector.providers import Dict, List, Singleton

from melmastoon.wiring.inference import Inference as I
from melmastoon_adapters.background import every
from melmastoon_adapters.prompt_checks import LINTER
from melmastoon_adapters.shipped import ShippedFolders
from melmastoon_adapters.sql.catalog_changes import SqlCatalogChanges
from melmastoon_adapters.sql.decisions import SqlDecisions
from melmastoon_adapters.sql.prompts import SqlPrompts
from melmastoon_core.catalog.change_capability import ChangeCapability
from melmastoon_core.catalog.checks import CheckCapability
from melmastoon_core.catalog.register_capability import RegisterCapability
from melmastoon_core.prompts.lint_prompt import LintPrompt
from melmastoon_core.prompts.prompt import FindPrompt
from melmastoon_core.prompts.read_prompts import ReadPrompts
from melmastoon_core.prompts.write_prompts import WritePrompts
from melmastoon_core.reviews.await_outcome import AwaitOutcome
from melmastoon_core.reviews.decide_review import DecideReview, ExpireReview
from melmastoon_core.reviews.held_output import HeldOutput
from melmastoon_core.reviews.read_reviews import ReadReviews
from melmastoon_core.reviews.review import ReviewKind
from melmastoon_core.reviews.upkeep import EraseOldContent, WatchDeadlines

_DEADLINES_S = 1
_ERASURE_S = 3600


class Governance(I):
    """Reviews, prompts, evals and the catalog's admin."""

    shipped = Singleton(ShippedFolders, I.folders)
    catalog_changes = Singleton(SqlCatalogChanges, I.database, I.changes, I.events, I.clock)
    prompts = Singleton(SqlPrompts, I.database, I.changes)
    find_prompt = Singleton(FindPrompt, I.catalog, prompts)
    lint_prompt = Singleton(LintPrompt, I.run_inference, I.bindings, LINTER, I.code, shipped, I.json, I.clock)
    read_prompts = Singleton(ReadPrompts, find_prompt)
    write_prompts = Singleton(WritePrompts, find_prompt, prompts, lint_prompt, I.clock)

    check_capability = Singleton(CheckCapability, I.models, shipped, I.compiler)
    register_capability = Singleton(
        RegisterCapability, I.catalog, catalog_changes, shipped, check_capability, lint_prompt, I.clock
    )
    change_capability = Singleton(ChangeCapability, I.catalog, catalog_changes, shipped, check_capability)

    held_output = Singleton(
        HeldOutput, I.outcomes, I.catalog, I.catalog, I.bindings, I.tenant_data, I.digests, I.json, I.clock
    )
    held = Dict({ReviewKind.OUTPUT: held_output})
    decisions = Singleton(SqlDecisions, I.database, I.changes, I.reviews, I.outcomes)
    expire_review = Singleton(ExpireReview, I.reviews, decisions, held, I.clock)
    decide_review = Singleton(DecideReview, expire_review, decisions, held, I.clock)
    read_reviews = Singleton(ReadReviews, I.reviews, expire_review)
    await_outcome = Singleton(AwaitOutcome, I.read_records, expire_review, I.changes)
    watch_deadlines = Singleton(WatchDeadlines, I.reviews, expire_review)
    erase_reviewed = Singleton(EraseOldContent, List(I.reviews), I.tenant_data, I.clock)


async def start_jobs(c: Governance) -> None:
    c.background().lead("review-deadlines", every(_DEADLINES_S, c.watch_deadlines()))
    c.background().lead("review-erasure", every(_ERASURE_S, c.erase_reviewed()))
