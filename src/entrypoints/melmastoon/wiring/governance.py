from dependency_injector.providers import Dict, List, Singleton

from melmastoon.wiring.inference import Inference as I
from melmastoon_adapters.background import every
from melmastoon_adapters.prompt_checks import LINTER, read_definition
from melmastoon_adapters.shipped import ShippedFolders
from melmastoon_adapters.sql.ab_tests import SqlAbTests
from melmastoon_adapters.sql.catalog_changes import SqlCatalogChanges
from melmastoon_adapters.sql.decisions import SqlDecisions
from melmastoon_adapters.sql.eval_runs import SqlEvalRuns
from melmastoon_adapters.sql.eval_suites import SqlSuites
from melmastoon_adapters.sql.prompts import SqlPrompts
from melmastoon_core.catalog.change_capability import ChangeCapability
from melmastoon_core.catalog.checks import CheckCapability
from melmastoon_core.catalog.held_registration import DraftCapability, HeldRegistration
from melmastoon_core.catalog.register_capability import RegisterCapability
from melmastoon_core.evals.edit_suites import EditSuites
from melmastoon_core.evals.entrant import Entrants
from melmastoon_core.evals.judge import Judge
from melmastoon_core.evals.nightly import NightlyEvals
from melmastoon_core.evals.read_runs import ReadEvalRuns
from melmastoon_core.evals.run_eval import PlanEval, RunEval
from melmastoon_core.evals.try_case import TryCase
from melmastoon_core.prompts.ab_reports import AbReports
from melmastoon_core.prompts.approval_rules import KeepApprovalRules
from melmastoon_core.prompts.evidence import Evidence
from melmastoon_core.prompts.held_promotion import HeldPromotion
from melmastoon_core.prompts.lint_prompt import LintPrompt
from melmastoon_core.prompts.promote_prompt import PromotePrompt
from melmastoon_core.prompts.prompt import FindPrompt
from melmastoon_core.prompts.read_prompts import ReadPrompts
from melmastoon_core.prompts.transfer import TransferPrompts
from melmastoon_core.prompts.write_prompts import WritePrompts
from melmastoon_core.reviews.await_outcome import AwaitOutcome
from melmastoon_core.reviews.decide_review import DecideReview, ExpireReview
from melmastoon_core.reviews.held_output import HeldOutput
from melmastoon_core.reviews.read_reviews import ReadReviews
from melmastoon_core.reviews.review import ReviewKind
from melmastoon_core.reviews.upkeep import EraseOldContent, WatchDeadlines

REVIEW_WEBHOOK = "review-webhook"
_DEADLINES_S = 1
_ERASURE_S = 3600
_REVIEW_EVENTS = "melmastoon.ai_orchestrator.review."
_NIGHTLY_CHECK_S = 60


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

    suites = Singleton(SqlSuites, I.database, shipped)
    eval_runs = Singleton(SqlEvalRuns, I.database, I.events, I.clock)
    plan_eval = Singleton(PlanEval, Singleton(Entrants, I.bindings, I.models, I.tenant_data), suites, I.json)
    run_eval = Singleton(
        RunEval,
        find=find_prompt,
        plan=plan_eval,
        try_case=Singleton(TryCase, I.run_inference, Singleton(Judge, I.chain, I.recorder, I.compiler, I.json)),
        runs=eval_runs,
        clock=I.clock,
        concurrency=I.settings.provided.eval_concurrency,
        judge_model=I.settings.provided.judge_model,
    )
    read_eval_runs = Singleton(ReadEvalRuns, eval_runs)

    approval_rules = Singleton(KeepApprovalRules, I.tenant_data)
    evidence = Singleton(Evidence, lint_prompt, plan_eval, eval_runs)
    promote_prompt = Singleton(PromotePrompt, find_prompt, evidence, approval_rules, I.reviews, I.clock)
    ab_reports = Singleton(AbReports, find_prompt, Singleton(SqlAbTests, I.database), catalog_changes, I.clock)
    nightly_evals = Singleton(
        NightlyEvals,
        store=prompts,
        find=find_prompt,
        plan=plan_eval,
        run_eval=run_eval,
        evidence=evidence,
        promote=promote_prompt,
        clock=I.clock,
        shadow_model=I.settings.provided.shadow_model,
        hour_utc=I.settings.provided.nightly_hour,
    )

    held_output = Singleton(
        HeldOutput, I.outcomes, I.catalog, I.catalog, I.bindings, I.tenant_data, I.digests, I.json, I.clock
    )
    held = Dict(
        {
            ReviewKind.OUTPUT: held_output,
            ReviewKind.PROMOTION: Singleton(HeldPromotion, find_prompt, evidence, approval_rules, I.clock),
            ReviewKind.REGISTRATION: Singleton(
                HeldRegistration, held_output, register_capability, I.planner, read_definition
            ),
        }
    )
    decisions = Singleton(SqlDecisions, I.database, I.changes, I.reviews, I.outcomes, catalog_changes)
    expire_review = Singleton(ExpireReview, I.reviews, decisions, held, I.clock)
    decide_review = Singleton(DecideReview, expire_review, decisions, held, I.clock)
    read_reviews = Singleton(ReadReviews, I.reviews, expire_review)
    await_outcome = Singleton(AwaitOutcome, I.read_records, expire_review, I.changes)
    watch_deadlines = Singleton(WatchDeadlines, I.reviews, expire_review)
    erase_reviewed = Singleton(EraseOldContent, List(I.reviews, eval_runs), I.tenant_data, I.clock)

    draft_capability = Singleton(DraftCapability, I.run_inference)
    edit_suites = Singleton(EditSuites, suites, find_prompt, read_reviews, I.json, I.clock)
    transfer_prompts = Singleton(TransferPrompts, find_prompt, write_prompts, suites, edit_suites)


async def start(c: Governance) -> None:
    c.resources().push_async_callback(c.run_eval().close)


async def start_jobs(c: Governance) -> None:
    c.background().lead("review-deadlines", every(_DEADLINES_S, c.watch_deadlines()))
    c.background().lead("review-erasure", every(_ERASURE_S, c.erase_reviewed()))
    c.background().lead("nightly-evals", every(_NIGHTLY_CHECK_S, c.nightly_evals().when_due))
    url, secret = c.settings().review_webhook_url, c.settings().review_webhook_secret
    if url and secret:
        from melmastoon_adapters.review_webhook import ReviewWebhook

        webhook = ReviewWebhook(url.get_secret_value(), secret.get_secret_value(), c.clock())
        c.resources().push_async_callback(webhook.close)
        await c.events().subscribe(REVIEW_WEBHOOK, webhook.deliver, prefix=_REVIEW_EVENTS, batch=1)
    else:
        c.events().end_when_abandoned(REVIEW_WEBHOOK, c.clock())
