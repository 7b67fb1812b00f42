from melmastoon.api.area import Area
from melmastoon_core.sync.node.synchronise import SyncReport, SyncStatus


class Sync(Area):
    """On an edge node. Anywhere else, these raise Misconfigured."""

    async def now(self) -> SyncReport:
        """One exchange with the cloud, besides the automatic ones."""
        return await self.container.synchronise()()

    async def status(self) -> SyncStatus:
        """The backlog and the last success."""
        return await self.container.read_sync_status()()
