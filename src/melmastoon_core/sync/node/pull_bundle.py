import asyncio

import attrs

from melmastoon_core.sync.contract import MAX_BATCH, BundleRefused, Item, Manifest
from melmastoon_core.sync.node.ports import AppliedBundle, Cloud

_TRIES = 5


@attrs.define
class PullBundle:
    cloud: Cloud
    applied: AppliedBundle
    # Kept when the link breaks, so that a large bundle gets through a bad one.
    _fetched: dict[str, Item] = attrs.field(factory=dict, init=False)
    _one_at_a_time: asyncio.Lock = attrs.field(factory=asyncio.Lock, init=False)

    async def __call__(self) -> int:
        """Make the node's copy equal to the cloud's. Returns how many items were changed or removed."""
        async with self._one_at_a_time:
            for _ in range(_TRIES):
                if (changed := await self._pull()) is not None:
                    return changed
        raise BundleRefused("The bundle kept changing while it was fetched. The next sync tries again.")

    async def _pull(self) -> int | None:
        have = await self.applied.versions()
        manifest = await self.cloud.manifest(Manifest.of(have).digest)
        if (wanted := manifest.versions) is None:
            return 0
        if Manifest.of(wanted) != manifest:
            raise BundleRefused("The bundle's manifest does not match its digest.")
        changed = {name: version for name, version in wanted.items() if have.get(name) != version}
        fetched = self._fetched = {n: item for n, item in self._fetched.items() if changed.get(n) == item.version}
        while missing := [name for name in changed if name not in fetched]:
            items = await self.cloud.items(missing[:MAX_BATCH])
            for item in items:
                if item != Item.of(item.name, item.version, item.body):
                    raise BundleRefused(f"{item.name} does not match its checksum, so nothing was applied.")
            if not items or any(changed.get(item.name) != item.version for item in items):
                return None
            fetched.update((item.name, item) for item in items)
        gone = [name for name in have if name not in wanted]
        self._fetched = {}
        return len(changed) + len(gone) if await self.applied.apply(have, list(fetched.values()), gone) else None
