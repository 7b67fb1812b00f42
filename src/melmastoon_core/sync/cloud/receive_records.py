"""A node's records are checked against its own seals, and then sealed again as part of the tenant's log."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Protocol

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.provenance import Attempt, Provenance
from melmastoon_core.inference.seals import Seals
from melmastoon_core.json_values import is_storable
from melmastoon_core.sync.contract import MAX_BATCH, Batch, ChainRefused, Positions, checksum

_KEY = re.compile(r"[0-9a-f]{64}")
_WRITER = re.compile(r"[0-9a-f]{16}")
_RECORD_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MOST_USD = 10_000
_MOST_TOKENS = 10**9


@attrs.frozen(kw_only=True)
class NodeChain:
    tenant_id: str
    fingerprint: str
    """Of the node's key. Whoever lacks the key can neither continue its chains nor learn of them."""
    writer: str


@attrs.frozen(kw_only=True)
class Received:
    seq: int = 0
    node_seal: str = ""
    caught_up_at: datetime | None = None
    """By our own clock, when the node last had nothing to send."""


class NodeChains(Protocol):
    async def positions(self, tenant_id: str, fingerprint: str) -> dict[str, int]: ...

    async def note_caught_up(self, tenant_id: str, fingerprint: str, at: datetime) -> None: ...

    async def received(self, chain: NodeChain) -> Received: ...

    async def append(
        self, chain: NodeChain, after: int, node_seal: str, records: Sequence[Provenance], counted: Sequence[Provenance]
    ) -> None:
        """With their usage and events, in one commit. It does nothing if the chain no longer ends at `after`."""


@attrs.frozen
class ReceiveRecords:
    chains: NodeChains
    seals_with: Callable[[str], Seals]
    parse: Callable[[str], Provenance]
    clock: Clock

    async def positions(self, node: Actor, key: str, *, caught_up: bool) -> Positions:
        fingerprint = _fingerprint(node, key)
        if caught_up:
            await self.chains.note_caught_up(node.tenant_id, fingerprint, self.clock.now())
        return Positions(received=await self.chains.positions(node.tenant_id, fingerprint))

    async def __call__(self, node: Actor, batch: Batch) -> Positions:
        """Takes what lies beyond the chain's end here, all or none. The answer says where to go on."""
        chain = NodeChain(tenant_id=node.tenant_id, fingerprint=_fingerprint(node, batch.key), writer=batch.writer)
        if not _WRITER.fullmatch(batch.writer) or batch.after < 0 or len(batch.records) > MAX_BATCH:
            raise InvalidInput(f"A batch needs a writer's id, a position, and {MAX_BATCH} records at most.")
        end = await self.chains.received(chain)
        new = batch.records[end.seq - batch.after :] if batch.after <= end.seq else ()
        seals, seal, records = self.seals_with(batch.key), end.node_seal, []
        for seq, sealed in enumerate(new, end.seq + 1):
            seal = seals.of_record(node.tenant_id, batch.writer, seq, seal, sealed.record.encode())
            where = f"The record at position {seq} of chain {batch.writer}"
            if seal != sealed.seal:
                raise ChainRefused(f"{where} does not match its seal.")
            record = self.parse(sealed.record)
            if record.tenant_id != node.tenant_id:
                raise ChainRefused(f"{where} is another tenant's.")
            if not _is_plausible(record):
                raise ChainRefused(f"{where} has an id, a name or an amount that cannot be.")
            records.append(record if record.node == node.subject else attrs.evolve(record, node=node.subject))
        if records:
            await self.chains.append(chain, end.seq, seal, records, self._as_counted(records, end.caught_up_at))
        return Positions(received={batch.writer: (await self.chains.received(chain)).seq})

    def _as_counted(self, records: list[Provenance], since: datetime | None) -> list[Provenance]:
        """A time that cannot be true would put usage in a month whose budget nobody reads."""
        now = self.clock.now()
        return [
            record if since and since <= record.created_at <= now else attrs.evolve(record, created_at=now)
            for record in records
        ]


def _fingerprint(node: Actor, key: str) -> str:
    node.require(Role.EDGE)
    if not _KEY.fullmatch(key):
        raise InvalidInput.at("key", "must be 64 hexadecimal digits")
    return checksum(key)[:32]


def _is_plausible(record: Provenance) -> bool:
    names = [record.capability_key, record.provider or "", record.model or "", record.arm or ""]
    for each in record.attempts:
        names += each.provider, each.model
    amounts: list[Provenance | Attempt] = [record, *record.attempts]
    return (
        _RECORD_ID.fullmatch(record.id) is not None
        and record.created_at.tzinfo is not None
        and is_storable("".join(names))
        and all(
            0 <= each.cost_usd < _MOST_USD
            and 0 <= each.tokens_in < _MOST_TOKENS
            and 0 <= each.tokens_out < _MOST_TOKENS
            for each in amounts
        )
    )
