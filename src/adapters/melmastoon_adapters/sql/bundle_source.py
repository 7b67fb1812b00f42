"""What the cloud offers a tenant's edge nodes. An item's name is its kind, a slash, and what it is within the kind."""

from enum import StrEnum

import attrs
import orjson

from melmastoon_adapters import codec
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Queries
from melmastoon_core.capabilities.anomaly_detect.model import MODELS
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.store import Arm, Catalog, Shipped
from melmastoon_core.inference.policy import POLICY
from melmastoon_core.knowledge.namespaces import owner_of
from melmastoon_core.knowledge.ports import Documents
from melmastoon_core.knowledge.values import MANUAL_SOURCE
from melmastoon_core.sync.contract import Item, checksum

SQL = Queries(__file__)


class Kind(StrEnum):
    CAPABILITY = "capability"
    DATA = "data"
    APPROVALS = "approvals"
    DOCUMENT = "document"


@attrs.frozen(kw_only=True)
class ServedCapability:
    capability: Capability
    arms: tuple[Arm, ...]
    has_code: bool


@attrs.frozen
class SqlBundleSource:
    database: Database
    catalog: Catalog
    shipped: Shipped
    documents: Documents

    async def versions(self, tenant_id: str) -> dict[str, str]:
        bodies = {**await self._data(tenant_id), f"{Kind.APPROVALS}/": await self._approvals(tenant_id)}
        for capability in await self.catalog.capabilities(tenant_id):
            bodies[f"{Kind.CAPABILITY}/{capability.key}"] = await self._served(tenant_id, capability)
        versions = {name: checksum(body) for name, body in bodies.items()}
        for row in await self.database.fetch(SQL.documents, tenant=tenant_id, manual=MANUAL_SOURCE):
            name = f"{Kind.DOCUMENT}/{row['namespace']}/{row['id']}"
            versions[name] = checksum(row["digest"], bool(row["customers"]), row["source"])
        return versions

    async def item(self, tenant_id: str, name: str) -> Item | None:
        kind, _, rest = name.partition("/")
        body = None
        if kind == Kind.DOCUMENT:
            namespace, _, document_id = rest.partition("/")
            found = await self.documents.get(owner_of(namespace, tenant_id), namespace, document_id)
            if found and found.edge:
                return Item.of(name, checksum(found.digest, found.customers, found.source), codec.dump(found))
        elif kind == Kind.DATA:
            body = (await self._data(tenant_id)).get(name)
        elif kind == Kind.APPROVALS:
            body = await self._approvals(tenant_id)
        elif kind == Kind.CAPABILITY and (capability := await self.catalog.capability(tenant_id, rest)):
            body = await self._served(tenant_id, capability)
        return None if body is None else Item.of(name, checksum(body), body)

    async def _served(self, tenant_id: str, capability: Capability) -> str:
        arms = tuple(await self.catalog.arms(tenant_id, capability.prompt_id))
        return codec.dump(
            ServedCapability(capability=capability, arms=arms, has_code=self.shipped.has_code(capability))
        )

    async def _data(self, tenant_id: str) -> dict[str, str]:
        rows = await self.database.fetch(SQL.tenant_data, tenant=tenant_id, policy=POLICY, models=f"{MODELS}%")
        return {f"{Kind.DATA}/{name}": value for name, value in rows}

    async def _approvals(self, tenant_id: str) -> str:
        counts = dict(map(tuple, await self.database.fetch(SQL.approvals, tenant=tenant_id)))
        return orjson.dumps(counts, option=orjson.OPT_SORT_KEYS).decode()
