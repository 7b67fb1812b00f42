from collections.abc import Sequence
from typing import Protocol

import attrs

from melmastoon_core.access import Actor, Role
from melmastoon_core.errors import InvalidInput
from melmastoon_core.sync.contract import MAX_BATCH, Item, Items, Manifest

_PAGE_CHARS = 1_000_000


class BundleSource(Protocol):
    async def versions(self, tenant_id: str) -> dict[str, str]:
        """Of all that the tenant's nodes are to have, by name."""

    async def item(self, tenant_id: str, name: str) -> Item | None:
        """None for anything that `versions` would not list."""


@attrs.frozen
class ServeBundle:
    source: BundleSource

    async def manifest(self, node: Actor, known_digest: str) -> Manifest:
        node.require(Role.EDGE)
        manifest = Manifest.of(await self.source.versions(node.tenant_id))
        return attrs.evolve(manifest, versions=None) if manifest.digest == known_digest else manifest

    async def items(self, node: Actor, names: Sequence[str]) -> Items:
        node.require(Role.EDGE)
        if len(names) > MAX_BATCH:
            raise InvalidInput.at("names", f"may have {MAX_BATCH} at most")
        items, size = [], 0
        for name in names:
            if size < _PAGE_CHARS and (item := await self.source.item(node.tenant_id, name)):
                items.append(item)
                size += len(item.body)
        return Items(items=tuple(items))
