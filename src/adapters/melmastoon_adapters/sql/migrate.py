"""Brings a store up to this version. Migrations are numbered, only ever added, and applied all or none."""

import re
from pathlib import Path

from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.queries import Query
from melmastoon_core.errors import Misconfigured

MIGRATIONS = Path(__file__).with_name("migrations")

_CREATE_LEDGER = Query("create_ledger", "CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
_APPLIED = Query("applied", "SELECT number FROM migrations")
_MARK_APPLIED = Query("mark_applied", "INSERT INTO migrations (number) VALUES (:number)")


async def migrate(database: Database, folder: Path = MIGRATIONS) -> None:
    files = {int(path.name.partition("_")[0]): path for path in folder.glob("*.sql")}
    async with database.transaction() as transaction:
        await database.lock_for_migration(transaction)
        transaction.script(_CREATE_LEDGER)
        applied = {row["number"] for row in await transaction.fetch(_APPLIED)}
        if unknown := applied - files.keys():
            raise Misconfigured(
                f"This store was written by a newer Melmastoon (migration {max(unknown)}). Upgrade to open it."
            )
        for number in sorted(files.keys() - applied):
            sql = re.sub("--.*", "", files[number].read_text("utf-8"))
            for name, column_type in database.column_types.items():
                sql = sql.replace(f"{{{name}}}", column_type)
            transaction.script(Query(files[number].name, sql))
            transaction.add(_MARK_APPLIED, number=number)
