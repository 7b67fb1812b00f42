from dependency_injector.providers import Singleton

from melmastoon.wiring.base import Base
from melmastoon.wiring.knowledge import Knowledge
from melmastoon.wiring.providers import Providers
from melmastoon.wiring.shared_state import SharedState
from melmastoon_adapters.background import every
from melmastoon_adapters.capability_code import FolderCode
from melmastoon_adapters.capability_folders import read_folders
from melmastoon_adapters.compiler import SchemasAndTemplates
from melmastoon_adapters.keys import KeyedDigests
from melmastoon_adapters.sql.audit_trail import SqlAuditTrail
from melmastoon_adapters.sql.budgets import SqlBudgets
from melmastoon_adapters.sql.catalog import SqlCatalog
from melmastoon_adapters.sql.idempotency import SqlIdempotencyKeys
from melmastoon_adapters.sql.outcomes import SqlOutcomes
from melmastoon_adapters.sql.provenance_log import ProvenanceLog
from melmastoon_adapters.sql.queue import SqlQueue
from melmastoon_adapters.sql.retention import Retention
from melmastoon_adapters.sql.reviews import SqlReviews
from melmastoon_adapters.sql.usage import SqlUsage
from melmastoon_core.audit.list_records import ListRecords
from melmastoon_core.audit.verify_log import VerifyLog
from melmastoon_core.catalog.list_capabilities import ListCapabilities
from melmastoon_core.inference.ask_model import AskModel
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.inference.breaker import Breakers
from melmastoon_core.inference.cache import AnswerCache
from melmastoon_core.inference.chain import Chain
from melmastoon_core.inference.complete_chat import CompleteChat
from melmastoon_core.inference.plan import Planner
from melmastoon_core.inference.read_records import ReadRecords
from melmastoon_core.inference.recorder import Recorder
from melmastoon_core.inference.run_inference import RunInference
from melmastoon_core.inference.run_queued import RunQueued
from melmastoon_core.inference.seals import Seals
from melmastoon_core.inference.tenant_admin import TenantAdmin
from melmastoon_core.reviews.gate import OutputGate


class Inference(Providers, SharedState, Knowledge):
    folders = Singleton(read_folders, Base.settings.provided.capability_folders)
    code = Singleton(FolderCode, folders, Base.workers, Base.settings)
    compiler = Singleton(SchemasAndTemplates)
    catalog = Singleton(SqlCatalog, Base.database, Base.changes, Base.clock)
    planner = Singleton(Planner, Providers.models)
    bindings = Singleton(Bindings, catalog, Base.changes, code, planner, compiler, Base.json)
    list_capabilities = Singleton(ListCapabilities, catalog, bindings)

    seals = Singleton(Seals, Singleton(KeyedDigests, Base.secret, "seals"))
    provenance_log = Singleton(ProvenanceLog, Base.database, Base.events, seals)
    reviews = Singleton(SqlReviews, Base.database, Base.events, Base.clock)
    outcomes = Singleton(SqlOutcomes, Base.database, Base.commits, provenance_log, reviews)
    idempotency_keys = Singleton(SqlIdempotencyKeys, Base.commits, Base.clock)
    budgets = Singleton(SqlBudgets, Base.database, Base.commits, Base.clock)

    breakers = Singleton(Breakers, Base.clock)
    ask_model = Singleton(AskModel, Providers.models, breakers, budgets, Base.tenant_data, Base.clock)
    recorder = Singleton(Recorder, outcomes, idempotency_keys, Base.digests, Base.json, Base.clock)
    chain = Singleton(Chain, ask_model, code, Base.clock)
    answer_cache = Singleton(AnswerCache, SharedState.cache, Base.digests, Base.json)
    run_inference = Singleton(
        RunInference,
        bindings=bindings,
        planner=planner,
        rate_limit=SharedState.request_limit,
        retrieve=Knowledge.retrieve,
        tenant_data=Base.tenant_data,
        cache=answer_cache,
        chain=chain,
        gate=Singleton(OutputGate, reviews, Base.json, Base.clock),
        recorder=recorder,
    )
    complete_chat = Singleton(
        CompleteChat, Providers.models, SharedState.request_limit, chain, recorder, compiler, Base.json
    )
    queue = Singleton(SqlQueue, Base.database)
    run_queued = Singleton(RunQueued, queue, run_inference, recorder, Base.tenant_data, Base.clock)
    retention = Singleton(Retention, Base.database, Base.tenant_data, Base.clock)

    read_records = Singleton(ReadRecords, outcomes)
    usage_log = Singleton(SqlUsage, Base.database)
    tenant_admin = Singleton(TenantAdmin, Base.tenant_data, budgets, usage_log, catalog, Base.clock)
    audit_trail = Singleton(SqlAuditTrail, Base.database)
    list_records = Singleton(ListRecords, audit_trail)
    verify_log = Singleton(VerifyLog, audit_trail, seals, Base.clock)


async def start(c: Inference) -> None:
    await c.catalog().ship(c.folders())


async def start_jobs(c: Inference) -> None:
    c.background().lead("queue", every(5, c.run_queued()))
    c.background().lead("retention", every(3600, c.retention()))
