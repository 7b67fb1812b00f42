"""Backing up and restoring. Neither opens an instance on the live store, which would migrate it or hold it."""

import asyncio
from pathlib import Path

from melmastoon.api.area import host
from melmastoon.settings import Settings
from melmastoon.wiring.base import data_dir
from melmastoon.wiring.inference import Inference
from melmastoon_adapters import backup
from melmastoon_adapters.keys import SECRET_FILE
from melmastoon_adapters.sql.migrate import migrate
from melmastoon_core.access import DEMO_TENANT
from melmastoon_core.audit.verify_log import Verdict
from melmastoon_core.errors import InvalidInput, Misconfigured


async def back_up(settings: Settings, target: Path) -> None:
    await asyncio.to_thread(backup.write_backup, _folder(settings), target, with_key=settings.secret_key is None)


async def restore(settings: Settings, source: Path, *, replace: bool) -> Verdict:
    """The data folder changes only once the backup has passed every check."""
    folder = _folder(settings)
    backup.refuse_unless_free(folder, replace=replace)
    with backup.unpacked(source, folder) as candidate:
        if settings.secret_key is None and not (candidate / SECRET_FILE).exists():
            raise Misconfigured("This backup holds no key. Set the MELMASTOON_SECRET_KEY that its server had.")
        verdict = await _verified(settings.model_copy(update={"data_dir": candidate}))
        if not verdict.intact:
            hint = " Is MELMASTOON_SECRET_KEY the one that its server had?" if settings.secret_key else ""
            raise InvalidInput(f"The backup's log does not verify, so nothing was restored. {verdict.damage}{hint}")
        backup.put_in_place(candidate, folder, replace=replace)
    return verdict


async def _verified(settings: Settings) -> Verdict:
    parts = Inference(settings=settings)
    database = parts.database()
    await database.open()
    try:
        await migrate(database)
        return await parts.verify_log()(host(DEMO_TENANT), None, all_tenants=True)
    finally:
        await database.close()


def _folder(settings: Settings) -> Path:
    if settings.database_url is not None:
        raise Misconfigured("The store is PostgreSQL. Use pg_dump and pg_restore, and keep MELMASTOON_SECRET_KEY.")
    return data_dir(settings)
