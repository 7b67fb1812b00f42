"""The cloud's bundle as an edge node keeps it."""

from collections import defaultdict
from collections.abc import Sequence

import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql import tenant_data
from melmastoon_adapters.sql.bundle_source import Kind, ServedCapability
from melmastoon_adapters.sql.catalog import SqlCatalog
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.documents import SqlDocuments
from melmastoon_adapters.sql.queries import Queries
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.store import CATALOG, Arm, Shipped
from melmastoon_core.clock import Clock
from melmastoon_core.errors import MelmastoonError
from melmastoon_core.inference.ports import Compiler
from melmastoon_core.knowledge.chunking import prepared
from melmastoon_core.knowledge.namespaces import owner_of
from melmastoon_core.knowledge.values import Document, Prepared
from melmastoon_core.memo import Memo
from melmastoon_core.prompts.version import PromptVersion
from melmastoon_core.sync.contract import BundleRefused, Item

SQL = Queries(__file__)


@attrs.define
class _Change:
    capabilities: dict[str, ServedCapability] = attrs.Factory(dict)
    data: dict[str, str | None] = attrs.Factory(dict)
    approvals: dict[str, int] = attrs.Factory(dict)
    documents: defaultdict[str, list[Prepared]] = attrs.Factory(lambda: defaultdict(list))
    documents_gone: defaultdict[str, list[str]] = attrs.Factory(lambda: defaultdict(list))


@attrs.frozen
class SqlAppliedBundle:
    database: Database
    changes: SqlChanges
    documents: SqlDocuments
    compiler: Compiler
    tenant_id: str

    async def versions(self) -> dict[str, str]:
        return dict(map(tuple, await self.database.fetch(SQL.versions, tenant=self.tenant_id)))

    async def apply(self, base: dict[str, str], put: Sequence[Item], remove: Sequence[str]) -> bool:
        change = _Change()
        for item in put:
            try:
                await self._read(item, change)
            except (MelmastoonError, ValueError) as error:
                remedy = "Nothing was applied. Is the node's version the cloud's?"
                raise BundleRefused(f"The node cannot use {item.name}: {error} {remedy}") from None
        for kind, _, rest in (name.partition("/") for name in remove):
            if kind == Kind.DATA:
                change.data[rest] = None
            elif kind == Kind.DOCUMENT:
                namespace, _, document_id = rest.partition("/")
                change.documents_gone[namespace].append(document_id)
        async with self.database.transaction() as transaction:
            self.changes.bump(transaction, CATALOG)
            if dict(map(tuple, await transaction.fetch(SQL.versions, tenant=self.tenant_id))) != base:
                return False
            rows = [(self.tenant_id, i.name, i.version, i.body if i.name in change.capabilities else None) for i in put]
            transaction.insert(SQL.put_items, rows)
            transaction.add(SQL.remove_items, tenant=self.tenant_id, names=list(remove))
            await self._write(transaction, change)
        return True

    async def _read(self, item: Item, change: _Change) -> None:
        kind, _, rest = item.name.partition("/")
        body = codec.parse(item.body)
        match Kind(kind):
            case Kind.CAPABILITY:
                served = change.capabilities[item.name] = codec.from_wire(body, ServedCapability)
                for content in (arm.version.content for arm in served.arms):
                    self.compiler.template(content.user_template)
                    self.compiler.validator(content.input_schema)
                    self.compiler.validator(content.output_schema)
            case Kind.DATA:
                change.data[rest] = item.body
            case Kind.APPROVALS:
                change.approvals = codec.from_wire(body, dict[str, int])
            case Kind.DOCUMENT:
                change.documents[rest.partition("/")[0]] += await prepared([codec.from_wire(body, Document)])

    async def _write(self, transaction: Transaction, change: _Change) -> None:
        tenant = self.tenant_id
        prompts = {arm.version.id: arm.version for each in change.capabilities.values() for arm in each.arms}
        transaction.insert(SQL.put_prompts, [(each.id, codec.dump(each)) for each in prompts.values()])
        transaction.insert(SQL.raise_approvals, [(tenant, *each) for each in change.approvals.items()])
        self.changes.bump(transaction, tenant_data.TENANT_DATA)
        for name, value in change.data.items():
            if value is None:
                transaction.add(tenant_data.SQL.remove, tenant=tenant, name=name)
            else:
                transaction.add(tenant_data.SQL.put, tenant=tenant, name=name, value=value)
        for namespace in {*change.documents, *change.documents_gone}:
            put, gone = change.documents[namespace], change.documents_gone[namespace]
            await self.documents.write_within(transaction, owner_of(namespace, tenant), namespace, put, gone)


class BundledCatalog(SqlCatalog):
    """The bundle lies over the node's own rows and never touches them, so shipping folders at start undoes nothing."""

    def __init__(self, database: Database, changes: SqlChanges, clock: Clock, shipped: Shipped, tenant_id: str) -> None:
        super().__init__(database, changes, clock)
        self._shipped = shipped
        self._bundled = Memo(self._load_bundled, size=1)
        self._tenant_id = tenant_id
        changes.watch(CATALOG, self._bundled.clear)

    async def capabilities(self, tenant_id: str) -> list[Capability]:
        own = {each.key: each for each in await super().capabilities(tenant_id)}
        by_key = own | {key: each.capability for key, each in (await self._served(tenant_id)).items()}
        return [by_key[key] for key in sorted(by_key)]

    async def capability(self, tenant_id: str, key: str) -> Capability | None:
        served = (await self._served(tenant_id)).get(key)
        return served.capability if served else await super().capability(tenant_id, key)

    async def arms(self, tenant_id: str, prompt_id: str) -> list[Arm]:
        for served in (await self._served(tenant_id)).values():
            if served.capability.prompt_id == prompt_id:
                return list(served.arms)
        return await super().arms(tenant_id, prompt_id)

    async def by_id(self, version_id: str) -> PromptVersion | None:
        row = await self._database.fetch_one(SQL.prompt, id=version_id)
        return codec.load(row["version"], PromptVersion) if row else await super().by_id(version_id)

    async def _served(self, tenant_id: str) -> dict[str, ServedCapability]:
        return await self._bundled.get(tenant_id) if tenant_id == self._tenant_id else {}

    async def _load_bundled(self, tenant_id: str) -> dict[str, ServedCapability]:
        rows = await self._database.fetch(SQL.capabilities, tenant=tenant_id)
        every = (self._runnable(codec.load(row["body"], ServedCapability)) for row in rows)
        return {served.capability.key: served for served in every}

    def _runnable(self, served: ServedCapability) -> ServedCapability:
        """Without its folder, the rules that check and hold its output are missing, so only the cloud may run it."""
        if not served.has_code or self._shipped.has_code(served.capability):
            return served
        no_chain = attrs.evolve(served.capability, primary_model="none", edge_model=None, fallback_chain=())
        return attrs.evolve(served, capability=no_chain)
