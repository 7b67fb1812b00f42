import contextlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from dependency_injector.providers import Object, Singleton

from melmastoon.settings import Settings
from melmastoon.wiring.governance import Governance as G
from melmastoon_adapters import codec
from melmastoon_adapters.background import every, wait_for_signal
from melmastoon_adapters.edge.identity import node_of, seal_key, seals_with
from melmastoon_adapters.edge.provider import EdgeProvider
from melmastoon_adapters.local.model_store import ModelMissing, local_model
from melmastoon_adapters.providers.registry import Endpoint
from melmastoon_adapters.sql.applied_bundle import BundledCatalog, SqlAppliedBundle
from melmastoon_adapters.sql.bundle_source import SqlBundleSource
from melmastoon_adapters.sql.node_intake import SqlAdoptedRequests, SqlNodeChains
from melmastoon_adapters.sql.outcomes import SqlOutcomes
from melmastoon_adapters.sql.provenance_log import ProvenanceLog
from melmastoon_adapters.sql.sync_progress import COPY_PREFIX, SqlProgress
from melmastoon_adapters.sql.waiting_requests import SqlWaitingRequests
from melmastoon_core.errors import MelmastoonError, Misconfigured
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.sync.cloud.receive_records import ReceiveRecords
from melmastoon_core.sync.cloud.serve_bundle import ServeBundle
from melmastoon_core.sync.cloud.serve_requests import ServeRequests
from melmastoon_core.sync.node.forward import Forward
from melmastoon_core.sync.node.hand_over import HandOver, NodeQueue
from melmastoon_core.sync.node.link import CHECK_EVERY_S, Link
from melmastoon_core.sync.node.ports import Node
from melmastoon_core.sync.node.pull_bundle import PullBundle
from melmastoon_core.sync.node.push_records import PushRecords
from melmastoon_core.sync.node.synchronise import ReadSyncStatus, Synchronise

if TYPE_CHECKING:
    from melmastoon_adapters.edge.http_cloud import HttpCloud

log = logging.getLogger(__name__)


def _token(settings: Settings) -> str:
    if settings.cloud_token is None:
        raise Misconfigured("This is no edge node. Set MELMASTOON_CLOUD_URL and MELMASTOON_CLOUD_TOKEN.")
    return settings.cloud_token.get_secret_value()


def _patience_s(settings: Settings) -> float:
    return settings.cloud_patience_ms / 1000


def _cloud(settings: Settings) -> "HttpCloud":
    from melmastoon_adapters.edge.http_cloud import HttpCloud

    return HttpCloud(str(settings.cloud_url), _token(settings), _patience_s(settings))


def _parse_record(text: str) -> Provenance:
    return codec.from_wire(codec.parse(text), Provenance)


class Edge(G):
    """Any server can be a cloud. It is a node too when it names a cloud."""

    receive_records = Singleton(
        ReceiveRecords, Singleton(SqlNodeChains, G.database, G.provenance_log), seals_with, _parse_record, G.clock
    )
    serve_bundle = Singleton(ServeBundle, Singleton(SqlBundleSource, G.database, G.catalog, G.shipped, G.documents))
    adopted = Singleton(SqlAdoptedRequests, G.database, G.reviews, G.clock)
    serve_requests = Singleton(
        ServeRequests, G.run_inference, G.recorder, G.decide_review, G.outcomes, adopted, G.tenant_data, G.clock
    )

    node: Singleton[Node] = Singleton(node_of, Singleton(_token, G.settings))
    node_tenant = node.provided.tenant_id
    cloud = Singleton(_cloud, G.settings)
    copied_log = Singleton(ProvenanceLog, G.database, G.events, G.seals, COPY_PREFIX)
    copies = Singleton(SqlOutcomes, G.database, G.commits, copied_log, G.reviews)
    waiting_requests = Singleton(SqlWaitingRequests, G.database, G.changes, G.reviews, copies, node_tenant)
    sync_progress = Singleton(SqlProgress, G.database, node_tenant)
    applied_bundle = Singleton(SqlAppliedBundle, G.database, G.changes, G.documents, G.compiler, node_tenant)
    pull_bundle = Singleton(PullBundle, cloud, applied_bundle)
    link = Singleton(Link, cloud, pull_bundle, G.clock, Singleton(_patience_s, G.settings))
    forward = Singleton(Forward, node, cloud, link, copies, waiting_requests, G.tenant_data, G.json, G.clock)
    push_records = Singleton(
        PushRecords, node, Singleton(seal_key, G.secret, node_tenant), cloud, G.audit_trail, sync_progress
    )
    hand_over = Singleton(HandOver, node, cloud, waiting_requests, G.tenant_data)
    synchronise = Singleton(
        Synchronise, push_records, pull_bundle, hand_over, waiting_requests, link, sync_progress, G.clock
    )
    read_sync_status = Singleton(ReadSyncStatus, node, sync_progress, waiting_requests, hand_over)


async def start(c: Edge) -> None:
    """It changes how other parts are built, so it runs before any of them is."""
    settings = c.settings()
    if settings.cloud_url or settings.edge_model or _has_default_model(settings):
        _add_edge_model(c)
    if settings.cloud_url:
        _become_a_node(c)
        _measure(c)


async def start_jobs(c: Edge) -> None:
    if not c.settings().cloud_url:
        return
    link, last_error = c.link(), None

    async def sync() -> None:
        nonlocal last_error
        try:
            await c.synchronise()()
            last_error = None
        except MelmastoonError as error:
            if error.code != last_error:
                log.warning("sync.failed", extra={"reason": str(error)})
            last_error = error.code
        await wait_for_signal(link.restored, c.settings().sync_seconds)

    c.background().keep_running("cloud-link", every(CHECK_EVERY_S, link.check))
    c.background().lead("sync", sync)


def _has_default_model(settings: Settings) -> bool:
    with contextlib.suppress(ModelMissing):
        return local_model("edge", None, settings.models_dir).exists()
    return False


def _add_edge_model(c: Edge) -> None:
    s = c.settings()
    provider = EdgeProvider(c.workers().pool("edge"), s.edge_model, s.models_dir, s.edge_model_type)
    c.resources().push_async_callback(provider.close)
    # Provenance must name what really ran, and not the alias that the catalog asked for.
    name = Path(s.edge_model).name if s.edge_model else "phi-3-mini-4k-instruct"
    c.endpoints.override(Object({**c.endpoints(), "edge": Endpoint(provider, local=True, only_model=name)}))


def _become_a_node(c: Edge) -> None:
    node = c.node()
    c.catalog.override(Object(BundledCatalog(c.database(), c.changes(), c.clock(), c.shipped(), node.tenant_id)))
    c.queue.override(Object(NodeQueue(c.queue(), c.hand_over())))
    c.planner.add_kwargs(on_edge=True)
    c.recorder.add_kwargs(node=node.name)
    c.run_inference.add_kwargs(forward=c.forward())
    c.resources().push_async_callback(c.cloud().close)
    c.resources().push_async_callback(c.link().close)


def _measure(c: Edge) -> None:
    async def backlog() -> dict[str, int]:
        status = await c.read_sync_status()()
        return {"records": status.unsent_records, "drafts": status.unsent_drafts, "jobs": status.unsent_jobs}

    async def last_success() -> float:
        at = (await c.sync_progress().last_sync()).succeeded_at
        return at.timestamp() if at else 0

    metrics = c.metrics()
    metrics.gauge("sync_backlog", "What this edge node has yet to send to its cloud.", backlog, "kind")
    metrics.gauge("sync_last_success_timestamp_seconds", "When a sync last went through; 0 if never.", last_success)
    metrics.gauge("cloud_reachable", "1 while this edge node forwards to its cloud.", lambda: int(bool(c.link().up)))
