import asyncio
from datetime import datetime

import attrs

from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict, MelmastoonError
from melmastoon_core.sync.contract import CloudUnreachable
from melmastoon_core.sync.node.hand_over import HandOver
from melmastoon_core.sync.node.link import Link
from melmastoon_core.sync.node.ports import Node, Progress, WaitingRequests
from melmastoon_core.sync.node.pull_bundle import PullBundle
from melmastoon_core.sync.node.push_records import PushRecords


class SyncIncomplete(Conflict):
    """The cloud refused a part of a sync. All the rest went through."""

    code = "MELMASTOON.SYNC.INCOMPLETE"


@attrs.frozen(kw_only=True)
class SyncReport:
    records_sent: int
    requests_handed_over: int
    results_received: int
    items_changed: int


@attrs.frozen
class Synchronise:
    push_records: PushRecords
    pull_bundle: PullBundle
    hand_over: HandOver
    waiting: WaitingRequests
    link: Link
    progress: Progress
    clock: Clock
    _one_at_a_time: asyncio.Lock = attrs.field(factory=asyncio.Lock, init=False)

    async def __call__(self) -> SyncReport:
        """One exchange with the cloud. It may be cut anywhere, and the next goes on from there."""
        async with self._one_at_a_time:
            try:
                report = await self._exchange()
            except MelmastoonError as error:
                if isinstance(error, CloudUnreachable):
                    self.link.failed(error)
                await self.progress.note_error(str(error))
                raise
            await self.progress.note_success(self.clock.now())
            return report

    async def _exchange(self) -> SyncReport:
        problems: list[str] = []
        # Listed first, so that their records are among those that go up.
        candidates = await self.waiting.all()
        records = await self.push_records(problems)
        # Before any content leaves, since it brings the cloud bans.
        items = await self.pull_bundle()
        self.link.succeeded()
        handed_over, results = await self.hand_over(candidates, problems)
        if problems:
            raise SyncIncomplete(" ".join(problems[:5]))
        return SyncReport(
            records_sent=records, requests_handed_over=handed_over, results_received=results, items_changed=items
        )


@attrs.frozen(kw_only=True)
class SyncStatus:
    tenant_id: str
    node: str
    unsent_records: int
    unsent_drafts: int
    unsent_jobs: int
    awaiting_cloud: int
    """Requests that the cloud's reviewers or queue will end."""
    last_success_at: datetime | None
    last_error: str | None
    """Why the latest sync failed, if it did."""


@attrs.frozen
class ReadSyncStatus:
    node: Node
    progress: Progress
    waiting: WaitingRequests
    hand_over: HandOver

    async def __call__(self) -> SyncStatus:
        """From the node's own store, without asking the cloud."""
        last, waiting = await self.progress.last_sync(), await self.waiting.all()
        staying = set(await self.hand_over.staying())
        unsent = [each for each in waiting if not each.given_up and each not in staying]
        return SyncStatus(
            tenant_id=self.node.tenant_id,
            node=self.node.name,
            unsent_records=sum(chain.written - chain.sent for chain in await self.progress.unsent()),
            unsent_drafts=sum(each.is_draft for each in unsent),
            unsent_jobs=sum(not each.is_draft for each in unsent),
            awaiting_cloud=sum(each.given_up for each in waiting),
            last_success_at=last.succeeded_at,
            last_error=last.error,
        )
