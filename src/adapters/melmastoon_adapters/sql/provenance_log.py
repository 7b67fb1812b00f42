"""The append-only log. Records are chained for each tenant and writer, so that instances never wait for each other."""

import secrets
from collections.abc import Callable, Sequence

import attrs
import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.sql.ab_tests import count_arms
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.queries import Queries
from melmastoon_adapters.sql.usage import Sums, count_usage
from melmastoon_core.events import Event
from melmastoon_core.inference.provenance import Provenance
from melmastoon_core.inference.seals import Seals
from melmastoon_core.json_values import JsonObject

SQL = Queries(__file__)
_MAX_TENANTS_PER_WRITER = 20_000


def kind_of(record: JsonObject) -> str:
    return f"{record['capabilityKey']} {record['status']} {record['purpose']} {record['provider']}/{record['model']}"


@attrs.define
class Writer:
    id: str
    heads: dict[str, tuple[int, str]] = attrs.Factory(dict)


class ProvenanceLog:
    def __init__(self, database: Database, events: SqlEvents, seals: Seals, writer_prefix: str = "") -> None:
        self._database = database
        self._events = events
        self._seals = seals
        self._writer_prefix = writer_prefix
        self._idle_writers: list[Writer] = []
        self.on_counted: Callable[[Sums, Sequence[Provenance]], None] = lambda sums, records: None

    def append(self, transaction: Transaction, records: Sequence[Provenance], *, announce: bool = True) -> None:
        """Add the records, their usage and their events, which carry the very same payload."""
        if records:
            self.extend(transaction, self._writer_of(transaction), records, counted=records, announce=announce)

    def extend(
        self,
        transaction: Transaction,
        writer: Writer,
        records: Sequence[Provenance],
        *,
        counted: Sequence[Provenance],
        announce: bool = True,
    ) -> None:
        """Append to a given chain. `counted` is the records as usage is to see them."""
        heads, seals = writer.heads, self._seals
        rows, events = [], []
        announce = announce and self._events.any_subscriber
        for record in records:
            tenant_id, payload = record.tenant_id, codec.to_wire(record)
            text = orjson.dumps(payload)
            seq, seal = heads.get(tenant_id, (0, ""))
            seq, seal = heads[tenant_id] = seq + 1, seals.of_record(tenant_id, writer.id, seq + 1, seal, text)
            rows.append((record.id, tenant_id, writer.id, seq, kind_of(payload), text.decode(), seal))
            if announce:
                events.append(Event(record.id, record.event_name, payload))
        transaction.insert(SQL.append, rows)
        ends = ((tenant_id, *heads[tenant_id]) for tenant_id in {record.tenant_id for record in records})
        transaction.insert(SQL.move_heads, [(t, writer.id, n, seals.of_head(t, writer.id, n, s)) for t, n, s in ends])
        count_arms(transaction, records)
        sums = count_usage(transaction, counted)
        transaction.on_commit(lambda: self.on_counted(sums, counted))
        self._events.add(transaction, events)

    async def get(self, tenant_id: str, provenance_id: str) -> Provenance | None:
        row = await self._database.fetch_one(SQL.get, tenant=tenant_id, id=provenance_id)
        return codec.load(row["record"], Provenance) if row else None

    def _writer_of(self, transaction: Transaction) -> Writer:
        """A writer serves one transaction at a time. After a failure it is dropped, as its heads may be ahead."""
        writer: Writer | None = transaction.notes.get(self)
        if writer is None:
            idle = self._idle_writers
            writer = transaction.notes[self] = (
                idle.pop() if idle else Writer(self._writer_prefix + secrets.token_hex(8))
            )
            if len(writer.heads) < _MAX_TENANTS_PER_WRITER:
                transaction.on_commit(lambda: self._idle_writers.append(writer))
        return writer
