import attrs

from melmastoon_core.audit.trail import AuditTrail
from melmastoon_core.errors import Conflict, InvalidInput
from melmastoon_core.sync.contract import MAX_BATCH, Batch, ChainRefused, Sealed
from melmastoon_core.sync.node.ports import Cloud, Node, Progress, Unsent


@attrs.frozen
class PushRecords:
    node: Node
    key: str = attrs.field(repr=False)
    cloud: Cloud
    trail: AuditTrail
    progress: Progress

    async def __call__(self, problems: list[str]) -> int:
        """Returns how many records went up. A chain that is refused joins `problems`, and holds up no other."""
        # The cloud says where to go on, so a lost answer or a restored store on either side skips nothing.
        positions = await self.cloud.positions(self.key, caught_up=not await self.progress.unsent())
        await self.progress.note_received(positions, others_have_none=True)
        sent = 0
        for chain in await self.progress.unsent():
            position = chain.sent
            try:
                while position < chain.written:
                    position = await self._push(chain, position)
            except (Conflict, InvalidInput) as error:
                problems.append(f"{error} Run `melmastoon audit verify` on the node.")
            sent += position - chain.sent
        return sent

    async def _push(self, chain: Unsent, after: int) -> int:
        links = await self.trail.links(self.node.tenant_id, chain.writer, after, MAX_BATCH)
        if not links:
            raise ChainRefused(f"Chain {chain.writer} has lost its records after position {after}.")
        records = tuple(Sealed(record=link.record.decode(), seal=link.seal) for link in links)
        position = await self.cloud.push(Batch(key=self.key, writer=chain.writer, after=after, records=records))
        await self.progress.note_received({chain.writer: position})
        return position
