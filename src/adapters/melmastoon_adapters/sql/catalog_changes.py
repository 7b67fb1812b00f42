"""The writes that change what serves a request. They take turns, and each checks what it rests on."""

import attrs

from melmastoon_adapters import codec
from melmastoon_adapters.sql import catalog
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.eval_suites import save_suite
from melmastoon_adapters.sql.events import SqlEvents
from melmastoon_adapters.sql.prompts import add_version
from melmastoon_adapters.sql.queries import Queries, millis
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.register_capability import CapabilityExists
from melmastoon_core.catalog.store import CATALOG, Activation, CatalogChange, Redefinition, Registration
from melmastoon_core.clock import Clock
from melmastoon_core.errors import Conflict
from melmastoon_core.events import Event, event_name
from melmastoon_core.json_values import JsonObject
from melmastoon_core.prompts.ab_test import AbTest
from melmastoon_core.prompts.errors import StaleProposal

SQL = Queries(__file__)


@attrs.frozen
class SqlCatalogChanges:
    database: Database
    changes: SqlChanges
    events: SqlEvents
    clock: Clock

    async def commit(self, change: CatalogChange) -> None:
        async with self.database.transaction() as transaction:
            await self.apply(transaction, change)

    async def apply(self, transaction: Transaction, change: CatalogChange) -> None:
        self.changes.bump(transaction, CATALOG)
        match change:
            case Registration():
                await self._register(transaction, change)
            case Redefinition():
                await self._redefine(transaction, change)
            case Activation():
                await self._activate(transaction, change)
            case AbTest():
                await self._split(transaction, change)

    async def _register(self, transaction: Transaction, change: Registration) -> None:
        row = change.capability
        if not await transaction.fetch(
            SQL.add_capability, tenant=row.tenant_id, key=row.key, definition=codec.dump(row)
        ):
            raise CapabilityExists(f"There is a capability {row.key} already. Choose another key.")
        if change.version is not None:
            await add_version(transaction, change.version)
        if change.suite is not None and not await save_suite(transaction, change.suite):
            raise Conflict(f"There is a suite {change.suite.suite.id} already. Name another in evalSuiteId.")
        self._announce(transaction, "capability", "registered", {"tenantId": row.tenant_id, "key": row.key})

    async def _redefine(self, transaction: Transaction, change: Redefinition) -> None:
        where = {"tenant": change.before.tenant_id, "key": change.before.key}
        rows = await transaction.fetch(SQL.own_capability, **where)
        if [codec.load(row["definition"], Capability) for row in rows] != [change.before]:
            raise Conflict("Someone changed the capability meanwhile. Read it again.")
        if change.after is None:
            transaction.add(SQL.remove, **where)
            self._end_own_test(transaction, change.before.tenant_id, change.before.prompt_id)
        else:
            transaction.add(SQL.redefine, definition=codec.dump(change.after), **where)
        fact = "changed" if change.after else "removed"
        self._announce(transaction, "capability", fact, {"tenantId": where["tenant"], "key": where["key"]})

    async def _activate(self, transaction: Transaction, change: Activation) -> None:
        version = change.version
        owner = await self._require_active(transaction, version.tenant_id, version.prompt_id, change.baseline_id)
        self._end_own_test(transaction, version.tenant_id, version.prompt_id)
        if owner == version.tenant_id:
            transaction.add(catalog.SQL.end_tests_against, version=change.baseline_id, now=millis(self.clock.now()))
            transaction.add(catalog.SQL.retire_active, tenant=owner, prompt=version.prompt_id)
        if not await transaction.fetch(SQL.activate, id=version.id, trail=codec.dump(version.trail)):
            raise StaleProposal("The version is no longer a candidate.")
        payload = {
            "tenantId": version.tenant_id,
            "promptId": version.prompt_id,
            "versionId": version.id,
            "number": version.number,
            "previousVersionId": change.baseline_id,
            "approvedBy": version.trail.approved_by,
        }
        self._announce(transaction, "prompt", "promoted", payload)

    async def _split(self, transaction: Transaction, test: AbTest) -> None:
        control = test.arms[0].version_id
        await self._require_active(transaction, test.tenant_id, test.prompt_id, control)
        self._end_own_test(transaction, test.tenant_id, test.prompt_id)
        if test.ended_at is None:
            transaction.add(
                SQL.start_test,
                id=test.id,
                tenant=test.tenant_id,
                prompt=test.prompt_id,
                control=control,
                arms=codec.dump(test.arms),
                approved_by=test.approved_by,
                now=millis(test.started_at),
            )
        self._announce(transaction, "ab_test", "ended" if test.ended_at else "started", codec.to_wire(test))

    async def _require_active(self, transaction: Transaction, tenant_id: str, prompt_id: str, version_id: str) -> str:
        """Gives that version's owner."""
        rows = await transaction.fetch(catalog.SQL.active_version, tenant=tenant_id, prompt=prompt_id)
        if [row["id"] for row in rows] != [version_id]:
            raise StaleProposal("Another version became active meanwhile. Run the eval against that one.")
        return str(rows[0]["tenant_id"])

    def _end_own_test(self, transaction: Transaction, tenant_id: str, prompt_id: str) -> None:
        transaction.add(SQL.end_own_test, tenant=tenant_id, prompt=prompt_id, now=millis(self.clock.now()))

    def _announce(self, transaction: Transaction, subject: str, fact: str, payload: JsonObject) -> None:
        self.events.add(transaction, [Event(self.clock.new_id(), event_name(subject, fact), payload)])
