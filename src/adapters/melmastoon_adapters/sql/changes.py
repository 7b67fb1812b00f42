from collections import defaultdict
from collections.abc import Awaitable, Callable

from melmastoon_adapters.sql.database import Database, Transaction
from melmastoon_adapters.sql.queries import Queries

SQL = Queries(__file__)
POLL_S = 0.5


class SqlChanges:
    """A version for each subject, which every process polls."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._versions: dict[str, int] = {}
        self._watchers: defaultdict[str, list[Callable[[], None]]] = defaultdict(list)
        self._reloads: dict[str, Callable[[], Awaitable[None]]] = {}

    def watch(self, subject: str, callback: Callable[[], None]) -> None:
        self._watchers[subject].append(callback)

    def reload_on(self, subject: str, reload: Callable[[], Awaitable[None]]) -> None:
        """For what must be in memory before it is needed. It runs at the next poll after a change."""
        self._reloads[subject] = reload

    def bump(self, transaction: Transaction, subject: str) -> None:
        """It also locks the subject until the commit, so calling it first makes such changes take turns."""
        transaction.add(SQL.bump, subject=subject)
        transaction.on_commit(lambda: self._tell(subject))

    async def poll(self) -> None:
        for subject, version in await self._database.fetch(SQL.versions):
            if self._versions.get(subject) != version:
                if reload := self._reloads.get(subject):
                    await reload()
                self._versions[subject] = version
                self._tell(subject)

    def _tell(self, subject: str) -> None:
        for callback in self._watchers[subject]:
            callback()
