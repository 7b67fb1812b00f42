"""Where the cloud stores what edge nodes send."""

from collections.abc import Sequence
from datetime import datetime

import attrs
import orjson

from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.provenance_log import ProvenanceLog, Writer
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_adapters.sql.reviews import SqlReviews
from melmastoon_core.clock import Clock
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.json_values import JsonObject
from melmastoon_core.reviews.review import Review
from melmastoon_core.sync.cloud.receive_records import NodeChain, Received

SQL = Queries(__file__)


@attrs.frozen
class SqlNodeChains:
    database: Database
    log: ProvenanceLog

    async def positions(self, tenant_id: str, fingerprint: str) -> dict[str, int]:
        return dict(map(tuple, await self.database.fetch(SQL.positions, tenant=tenant_id, fingerprint=fingerprint)))

    async def note_caught_up(self, tenant_id: str, fingerprint: str, at: datetime) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(SQL.note_caught_up, tenant=tenant_id, fingerprint=fingerprint, now=millis(at))

    async def received(self, chain: NodeChain) -> Received:
        node = {"tenant": chain.tenant_id, "fingerprint": chain.fingerprint}
        (at,) = await self.database.fetch_one(SQL.caught_up_at, **node) or (None,)
        seq, seal = await self.database.fetch_one(SQL.chain_end, **node, writer=chain.writer) or (0, "")
        return Received(seq=seq, node_seal=seal, caught_up_at=moment(at) if at else None)

    async def append(
        self, chain: NodeChain, after: int, node_seal: str, records: Sequence[Provenance], counted: Sequence[Provenance]
    ) -> None:
        where = {"tenant": chain.tenant_id, "fingerprint": chain.fingerprint, "writer": chain.writer}
        writer = Writer(f"edge-{chain.fingerprint}-{chain.writer}")
        async with self.database.transaction() as transaction:
            if await transaction.fetch(SQL.advance, **where, after=after, seq=after + len(records), seal=node_seal):
                last = await transaction.fetch(SQL.own_seal, tenant=chain.tenant_id, writer=writer.id, seq=after)
                writer.heads[chain.tenant_id] = after, last[0]["seal"] if last else ""
                self.log.extend(transaction, writer, records, counted=counted)
                moved = (each for own, each in zip(records, counted, strict=True) if each.created_at != own.created_at)
                transaction.insert(SQL.note_misdated, [(e.tenant_id, e.id, millis(e.created_at)) for e in moved])


@attrs.frozen
class SqlAdoptedRequests:
    database: Database
    reviews: SqlReviews
    clock: Clock

    async def adopt(self, record: Provenance, subject: str, inputs: JsonObject, review: Review | None) -> None:
        async with self.database.transaction() as transaction:
            transaction.add(
                SQL.adopt,
                tenant=record.tenant_id,
                id=record.request_id,
                subject=subject,
                status=record.status.value,
                provenance=record.id,
                inputs=orjson.dumps(inputs).decode(),
                now=millis(self.clock.now()),
            )
            if review is not None:
                self.reviews.open(transaction, [review])

    async def subject_of(self, tenant_id: str, request_id: str) -> str | None:
        row = await self.database.fetch_one(SQL.subject, tenant=tenant_id, id=request_id)
        return row["subject"] if row else None
