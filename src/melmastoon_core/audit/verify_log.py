from collections.abc import Mapping
from datetime import datetime

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.audit.trail import AuditTrail, ChainEnd
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput
from melmastoon_core.inference.seals import Seals

_PAGE = 1000
_BEFORE_ANY_SEQ = -(2**62)


@attrs.frozen(kw_only=True)
class Checkpoint:
    """Where each chain ended. Kept outside the store, it exposes a store that was cut back or restored."""

    created_at: datetime
    chains: tuple[ChainEnd, ...]


@attrs.frozen(kw_only=True)
class Damage:
    tenant_id: str
    writer: str
    seq: int
    record_id: str | None
    """None where the record is gone."""
    reason: str

    def __str__(self) -> str:
        name = f"Record {self.record_id}" if self.record_id else "The record"
        return f"{name} at position {self.seq} of chain {self.writer}, tenant {self.tenant_id}, {self.reason}."


@attrs.frozen(kw_only=True)
class Verdict:
    intact: bool
    records: int
    """How many were found sound."""
    damage: Damage | None = None
    """The first that was found."""


@attrs.frozen
class VerifyLog:
    trail: AuditTrail
    seals: Seals
    clock: Clock

    async def __call__(
        self, actor: Actor, checkpoint: Checkpoint | None = None, *, all_tenants: bool = False
    ) -> Verdict:
        """Find a record that was edited, removed or reordered. Writers may go on meanwhile."""
        scope = _scope(actor, all_tenants)
        ends = checkpoint.chains if checkpoint else ()
        marks = {(end.tenant_id, end.writer): end for end in ends if scope in (None, end.tenant_id)}
        if ends and not marks:
            raise InvalidInput.at("checkpoint", "is another tenant's, so it vouches for nothing here")
        records = 0
        for chain in sorted({*await self.trail.chains(scope), *marks}):
            sound, damage = await self._verify(*chain, marks)
            records += sound
            if damage is not None:
                return Verdict(intact=False, records=records, damage=damage)
        return Verdict(intact=True, records=records)

    async def checkpoint(self, actor: Actor, *, all_tenants: bool = False) -> Checkpoint:
        heads = [await self.trail.head(*chain) for chain in sorted(await self.trail.chains(_scope(actor, all_tenants)))]
        return Checkpoint(created_at=self.clock.now(), chains=tuple(filter(None, heads)))

    async def _verify(
        self, tenant_id: str, writer: str, marks: Mapping[tuple[str, str], ChainEnd]
    ) -> tuple[int, Damage | None]:
        # The head is read first, so records that arrive meanwhile only lie beyond it.
        head = await self.trail.head(tenant_id, writer)
        ends = {"the chain's head": head, "the checkpoint": marks.get((tenant_id, writer))}
        seq, seal, last_id = 0, "", None

        def damaged(at: int, record_id: str | None, reason: str) -> tuple[int, Damage]:
            return at - 1, Damage(tenant_id=tenant_id, writer=writer, seq=at, record_id=record_id, reason=reason)

        while links := await self.trail.links(tenant_id, writer, seq or _BEFORE_ANY_SEQ, _PAGE):
            for link in links:
                if link.seq > seq + 1:
                    return damaged(seq + 1, None, f"is missing, just before record {link.id}")
                seq, last_id = seq + 1, link.id
                seal = self.seals.of_record(tenant_id, writer, seq, seal, link.record)
                if link.seal != seal or link.seq != seq or not link.filed_rightly:
                    return damaged(seq, link.id, "was changed or moved, or was sealed with another secret key")
                for name, end in ends.items():
                    if end and end.seq == seq and end.seal != self.seals.of_head(tenant_id, writer, seq, seal):
                        return damaged(seq, link.id, f"is not the last record that {name} vouches for")
        for name, end in ends.items():
            if end and end.seq > seq:
                return damaged(seq + 1, None, f"is missing: {name} counts {end.seq}")
        if head is None or head.seq < 1:
            return damaged(seq, last_id, "ends a chain whose head is gone")
        return seq, None


def _scope(actor: Actor, all_tenants: bool) -> str | None:
    actor.require(Role.OPERATOR if all_tenants else Role.ADMIN)
    return None if all_tenants else actor.tenant_id
