import logging
from collections.abc import Iterable

from melmastoon_adapters import codec
from melmastoon_adapters.capability_folders import CapabilityFolder, Code
from melmastoon_adapters.sql.changes import SqlChanges
from melmastoon_adapters.sql.database import Database, Row, Transaction
from melmastoon_adapters.sql.queries import Queries, millis, moment
from melmastoon_core.access import PLATFORM
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.store import CATALOG, Arm
from melmastoon_core.clock import Clock
from melmastoon_core.prompts.ab_test import AbArm
from melmastoon_core.prompts.version import PromptContent, PromptVersion, Proof, Stage, Trail

log = logging.getLogger(__name__)

SQL = Queries(__file__)
SHIPPED = ""
"""The author of a version that a folder supplied. No subject is empty."""


class SqlCatalog:
    def __init__(self, database: Database, changes: SqlChanges, clock: Clock) -> None:
        self._database = database
        self._changes = changes
        self._clock = clock

    async def capabilities(self, tenant_id: str) -> list[Capability]:
        rows = await self._database.fetch(SQL.capabilities, tenant=tenant_id)
        by_key = {each.key: each for each in (codec.load(row["definition"], Capability) for row in rows)}
        return [by_key[key] for key in sorted(by_key)]

    async def capability(self, tenant_id: str, key: str) -> Capability | None:
        row = await self._database.fetch_one(SQL.capability, tenant=tenant_id, key=key)
        return codec.load(row["definition"], Capability) if row else None

    async def arms(self, tenant_id: str, prompt_id: str) -> list[Arm]:
        row = await self._database.fetch_one(SQL.active_version, tenant=tenant_id, prompt=prompt_id)
        if row is None:
            return []
        if row["arms"] is None:
            return [Arm(None, 1, prompt_version(row))]
        arms = codec.load(row["arms"], tuple[AbArm, ...])
        rows = await self._database.fetch(SQL.versions_by_id, ids=[arm.version_id for arm in arms])
        versions = {row["id"]: prompt_version(row) for row in rows}
        return [Arm(arm.name, arm.percent, versions[arm.version_id]) for arm in arms]

    async def by_id(self, version_id: str) -> PromptVersion | None:
        row = await self._database.fetch_one(SQL.versions_by_id, ids=[version_id])
        return prompt_version(row) if row else None

    async def ship(self, folders: Iterable[CapabilityFolder]) -> None:
        """Store what the folders declare, except over a row or an active prompt that an admin has changed."""
        async with self._database.transaction() as transaction:
            self._changes.bump(transaction, CATALOG)
            stored = {row["key"]: row for row in await transaction.fetch(SQL.platform_rows)}
            active = {row["prompt_id"]: row for row in await transaction.fetch(SQL.platform_prompts)}
            for folder in folders:
                key, prompt_id = folder.capability.key, folder.capability.prompt_id
                definition, content = codec.dump(folder.capability), codec.dump(folder.prompt)
                row, version = stored.get(key), active.get(prompt_id)
                if row is None or row["definition"] == row["shipped"] != definition:
                    transaction.add(SQL.ship_capability, key=key, definition=definition)
                if version is None or (version["content"] != content and _gives_way(version, folder)):
                    await self._retire_misfits(transaction, folder)
                    if version is not None:
                        transaction.add(SQL.end_tests_against, version=version["id"], now=millis(self._clock.now()))
                    transaction.add(SQL.retire_active, tenant=PLATFORM, prompt=prompt_id)
                    transaction.add(
                        SQL.add_version,
                        id=self._clock.new_id(),
                        tenant=PLATFORM,
                        prompt=prompt_id,
                        content=content,
                        stage=Stage.ACTIVE.value,
                        author=SHIPPED,
                        now=millis(self._clock.now()),
                    )

    async def _retire_misfits(self, transaction: Transaction, folder: CapabilityFolder) -> None:
        """A tenant whose version has other schemas than the new one follows the platform again."""
        prompt_id = folder.capability.prompt_id
        for row in await transaction.fetch(SQL.tenants_prompts, prompt=prompt_id):
            if not _fits(row, folder):
                transaction.add(SQL.end_tests_against, version=row["id"], now=millis(self._clock.now()))
                transaction.add(SQL.retire_active, tenant=row["tenant_id"], prompt=prompt_id)
                log.warning("prompt.retired_by_schema_change", extra={"tenant": row["tenant_id"], "prompt": prompt_id})


def _gives_way(version: Row, folder: CapabilityFolder) -> bool:
    """An operator's version stays, unless the folder's code can no longer read its data."""
    return version["author"] == SHIPPED or (folder.code != Code() and not _fits(version, folder))


def _fits(version: Row, folder: CapabilityFolder) -> bool:
    return not codec.load(version["content"], PromptContent).schemas_unlike(folder.prompt)


def prompt_version(row: Row) -> PromptVersion:
    return PromptVersion(
        id=row["id"],
        tenant_id=row["tenant_id"],
        prompt_id=row["prompt_id"],
        number=row["number"],
        content=codec.load(row["content"], PromptContent),
        stage=Stage(row["stage"]),
        author=row["author"],
        created_at=moment(row["created_at"]),
        trail=codec.load(row["trail"], Trail) if row["trail"] else Trail(proof=Proof.UNEVALUATED),
    )
